#!/bin/bash
# shellcheck disable=SC2016 # Each check is shell text.
# Language runtimes that treat code addresses as data: they save them in heap images, copy the code
# between labels, switch stacks, or generate calls at run time.
# shellcheck source=tests/sweep/suites/common.bash
. /sweep/suites/common.bash

cat /usr/share/common-licenses/* >text

check emacs 'emacs-nox -Q --batch text --eval "(let ((counts (make-hash-table :test (quote equal))))
  (define-hash-table-test (quote folded) (lambda (a b) (equal (downcase a) (downcase b))) (lambda (a) (sxhash (downcase a))))
  (while (re-search-forward \"[a-z]+\" nil t) (puthash (match-string 0) (1+ (gethash (match-string 0) counts 0)) counts))
  (sort-lines nil 1 (point-max)) (garbage-collect) (c-mode) (font-lock-ensure 1 9999) (delete-trailing-whitespace)
  (print (list counts (md5 (current-buffer)) (byte-compile (lambda (x) (* x x))) (condition-case e (car 1) (error e))
    (encode-coding-string \"é漢\" (quote euc-jp)) (decode-coding-string \"\\\\303\\\\251\" (quote utf-8)) (expt 7 99))))"'
for engine in gforth gforth-fast gforth-itc; do
  check $engine "$engine -e ': fib dup 2 < if exit then dup 1- recurse swap 2 - recurse + ; 27 fib .
    : sum 0 9999 0 do i dup * + loop ; sum . : bad 0 @ ; '\\'' bad catch . 2e fsqrt f. bye'"
done
check swi-prolog 'swipl -q -g "findall(P, (between(1, 9999, I), J is I * 7919 mod 1009, P = f(J, I)), Ps), length(Ps, N), msort(Ps, [F|_]),
  assertz((f(X, Y) :- Y is X ** 40)), f(9, B), catch(atom_length(_, _), error(E, _), true), print(N-F-B-E)" -t halt'
check gprolog '/usr/lib/gprolog/bin/gprolog --init-goal "findall(P, permutation([1,2,3,4,5,6], P), Ps), length(Ps, N), catch(atom_length(_, _), error(E, _), true),
  fd_domain([X,Y], 1, 99), X * Y #= 91, X #< Y, fd_labeling([X,Y]), write(N-E-X-Y), halt"'
lisp='(progn (defun f (n) (if (< n 2) n (+ (f (- n 1)) (f (- n 2)))))
  (print (list (f 22) (length (sort (loop for i below 200000 collect (expt i 3)) (function >))) (expt 7 99) (sin 1d0)
    (handler-case (car (eval 1)) (error () :caught)))) (values))'
check sbcl "sbcl --noinform --non-interactive --eval '$lisp' --eval '(gc :full t)'"
check clisp "clisp -q -x '$lisp'"
check ecl "ecl --norc --eval '$lisp' --eval '(quit)'"
echo "(define (f n) (if (< n 2) n (+ (f (- n 1)) (f (- n 2)))))
  (define (up n) (if (= n 0) '() (cons (* n n) (up (- n 1)))))
  (display (list (f 24) (call/cc (lambda (k) (map k (up 9)))) (length (up 500000)) (expt 7 99)
    (call/cc (lambda (k) (with-exception-handler (lambda (e) (k 'caught)) (lambda () (raise 1)))))))" >program.scm
check gambit 'gsi program.scm'
check chez 'chezscheme --script program.scm'
check poly/ml 'poly -q --eval "fun f n = if n < 2 then n else f (n - 1) + f (n - 2);
  print (Int.toString (f 25 + length (List.tabulate (500000, fn i => i)) + (1 div 0 handle Div => 7)))"'
check pypy 'pypy3 -c "
import collections, json, re, zlib
words = collections.Counter(re.findall(r\"\w+\", open(\"text\").read()))
print(zlib.crc32(json.dumps(sorted(words.items())).encode()), sum(i * i % 7 for i in range(3000000)), 7**99)"'
check greenlet 'python3 -c "
from greenlet import greenlet, getcurrent
main = getcurrent()
tasks = [greenlet(lambda i=i: sorted(range(9), key=lambda k: main.switch(i * k))) for i in range(50)]
print([task.switch(*[1][:bool(task)]) for _ in range(8) for task in tasks])"'
echo 'using System; using System.Linq; class P { static void Main() {
  Console.WriteLine(Enumerable.Range(1, 300000).Select(i => i.ToString()).OrderBy(s => s, StringComparer.Ordinal).Last()); GC.Collect();
  try { ((string)null).ToString(); } catch (NullReferenceException) { Console.WriteLine("caught"); } } }' >P.cs
check mono 'mcs P.cs; mono-sgen P.exe'
check tcc 'echo "int printf(); int main() { int s = 0; for (int i = 0; i < 999; i++) s += i * i; return !printf(\"%d\", s); }" | tcc -run -'
check qemu 'qemu-x86_64 /usr/bin/sort text'
