# From the --help of the command `name` to a subsection of the manual page.

function escaped(text) {
  gsub(/\\/, "\\e", text)
  gsub(/-/, "\\-", text)
  while (sub(/`/, "\\fB", text))
    sub(/`/, "\\fR", text)
  return text ~ /^[.']/ ? "\\&" text : text
}

function end_example() {
  if (in_example)
    print ".fi"
  in_example = 0
}

NR == 1 {
  operands = substr($0, length("Usage: bfarm " name) + 1)
  sub(/ +$/, "", operands)
  print ".SS \"bfarm " escaped(name) "\\fR" escaped(operands) "\""
  next
}

/^Options:/ {
  end_example()
  in_options = 1
  next
}

/^$/ {
  end_example()
  has_gap = has_text
  next
}

in_options && $2 != "--help" {
  match($0, /(-., )?--[a-z-]+/)
  spellings = substr($0, RSTART, RLENGTH)
  rest = substr($0, RSTART + RLENGTH)
  match(rest, /^( [^ ]+)?/)
  print ".TP\n\\fB" escaped(spellings) "\\fI" escaped(substr(rest, 1, RLENGTH)) "\\fR"
  rest = substr(rest, RLENGTH + 1)
  sub(/^ +/, "", rest)
  print escaped(rest) "."
}

!in_options {
  if (has_gap)
    print ".PP"
  if (/^ / && !in_example++)
    print ".nf"
  print escaped($0)
  has_text = 1
  has_gap = 0
}
