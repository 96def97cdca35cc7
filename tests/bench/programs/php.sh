# shellcheck shell=sh disable=SC2016
# programs: /usr/bin/php8.2
# packages: php-cli
prepare() { generate json 1 20000 >train.json; generate text 2 60000 >test.txt; }
train() {
  /usr/bin/php8.2 -n -r 'class Cart { public $rows = []; function add(array $r) { $this->rows[$r["user"]["name"]][] = $r["price"]; } }
    $c = new Cart; foreach (file("train.json") as $l) { $r = json_decode($l, true); $c->add($r);
      $page = sprintf("<li>%s: %s</li>", htmlspecialchars($r["user"]["name"]), implode(", ", array_map("ucfirst", $r["tags"])));
      $n = ($n ?? 0) + strlen(preg_replace("/[aeiou]+/", "_", $page)); }
    uasort($c->rows, fn($a, $b) => array_sum($a) <=> array_sum($b)); echo $n, md5(serialize($c)), "\n";'
}
measure() {
  /usr/bin/php8.2 -n -d memory_limit=1G -r 'class Index { private $at = []; function note(string $w, int $i) { $this->at[$w][] = $i; }
      function top() { $n = array_map("count", $this->at); arsort($n); return array_slice($n, 0, 9); } }
    function words($l) { foreach (explode(" ", trim($l)) as $w) if (!is_numeric($w)) yield strtoupper(rtrim($w, ".")); }
    $x = new Index; $out = ""; for ($k = 0; $k < 2; $k++) foreach (file("test.txt") as $i => $l) { foreach (words($l) as $w) $x->note($w, $i);
      if (preg_match("/(\w+)@(\w+)/", $l, $m)) $out .= json_encode(["to" => str_pad($m[1], 12), "n" => $i % 7]); }
    print_r($x->top()); echo crc32($out), "\n";'
}
