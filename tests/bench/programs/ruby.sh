# shellcheck shell=sh disable=SC2016
# programs: /usr/bin/ruby3.1
# packages: ruby
prepare() { generate text 1 30000 >train.txt; generate text 2 9000 >test.txt; }
train() {
  /usr/bin/ruby3.1 -e 'Row = Struct.new(:id, :host, :words)
    rows = File.foreach("train.txt").map { |l| f = l.split; Row.new(f[0].to_i, f[1][/@(\w+)/, 1], f.drop(3)) }
    p rows.group_by(&:host).map { |h, r| [h, r.sum { _1.words.size }] }.sort_by { |h, n| [-n, h] }.first(5)
    p rows.flat_map(&:words).map { |w| "#{w.capitalize}!" }.tally.max_by { |w, n| [n, w] }'
}
measure() {
  /usr/bin/ruby3.1 -rerb -rset -e 'class Page; attr_reader :title, :body
      def initialize(l) = (@title, @body = l.split(" ", 2))
      def render(t) = t.result(binding); end
    t = ERB.new("<h1><%= title.rjust(6) %></h1><% body.scan(/[a-z]+/).each_with_index do |w, i| %><p id=<%= i %>><%= w.reverse %></p><% end %>")
    seen = Set.new; File.readlines("test.txt").each { |l| seen << Page.new(l).render(t).gsub(/\d+/) { ($&.to_i * 2).to_s } }
    p seen.size, seen.sum(&:bytesize)'
}
