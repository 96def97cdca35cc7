# usage: work.pl train|test
# Log analysis and text formatting. The two sets use different data, patterns and mixes.
use strict;
use warnings;

my $train = $ARGV[0] eq 'train';
my $state = $train ? 4242 : 77;

sub random { $state = ($state * 1103515245 + 12345) % 2147483648; return ($state >> 8) % $_[0] }
sub word { join '', map { chr(97 + random($train ? 20 : 26)) } 0 .. 2 + random(5) }

package Tally {
  sub new { bless {count => 0, sum => 0, seen => {}}, shift }
  sub add { my ($self, $key, $size) = @_; $self->{count}++; $self->{sum} += $size; $self->{seen}{$key}++; $self }
  sub mean { my $self = shift; $self->{sum} / $self->{count} }
  sub top { my $seen = shift->{seen}; (sort { $seen->{$b} <=> $seen->{$a} or $a cmp $b } keys %$seen)[0] }
}

my @words = map { word() } 1 .. ($train ? 900 : 1400);
my @lines = map {
  sprintf '10.%d.%d.1 [%02d:%02d] "%s /%s/%s?%s=%d" %d', random(4), random(30), random(24), random(60),
    (qw(GET GET PUT POST))[random(4)], (map { $words[random(scalar @words)] } 1 .. 3), random(1000), random(90000)
} 1 .. ($train ? 60000 : 75000);

my $pattern = $train ? qr/^(\S+) \[(\d+):\d+\] "(\w+) (\S+)" (\d+)$/ : qr/^([\d.]+) \[\d\d:(\d\d)\] "(GET|P\w+) (.*?)" (\d+)/;
my (%tallies, %lengths);
for my $line (@lines) {
  my ($host, $time, $method, $path, $size) = $line =~ $pattern or next;
  my (undef, @parts) = split m{[/?=]}, $path;
  ($tallies{"$method $time"} ||= Tally->new)->add($parts[0], $size)->add($host, 0);
  (my $title = $path) =~ s/\b([a-z])/\U$1/g;
  $title =~ tr{/?}{  };
  push @{$lengths{length $title}}, substr($title, 1, 12) . reverse $parts[1];
}
printf "%-10s %9.2f %s\n", $_, $tallies{$_}->mean, $tallies{$_}->top for sort keys %tallies;
print "$_: ", join(',', (sort @{$lengths{$_}})[0, -1]), "\n" for sort { $a <=> $b } keys %lengths;

sub distance {
  my ($from, $to) = map { [unpack 'C*', $_] } @_;
  my @row = 0 .. @$to;
  for my $i (1 .. @$from) {
    my @next = ($i);
    for my $j (1 .. @$to) {
      my $best = $row[$j - 1] + ($from->[$i - 1] != $to->[$j - 1]);
      $_ + 1 < $best and $best = $_ + 1 for $row[$j], $next[-1];
      push @next, $best;
    }
    @row = @next;
  }
  return $row[-1];
}

my $total = 0;
$total += distance(@words[random(scalar @words), random(scalar @words)]) for 1 .. ($train ? 25000 : 18000);
print "$total\n";
