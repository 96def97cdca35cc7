! Work for gfortran, its run-time library and LAPACK.
program solver
  implicit none
  integer, parameter :: n = 80
  double precision :: a(n, n), b(n), x(n)
  integer :: pivots(n), i, j, status
  character(len=40) :: text
  a = reshape([((sin(dble(i*j)) + merge(4, 0, i == j), i=1, n), j=1, n)], [n, n])
  x = [(dble(i), i=1, n)]
  b = matmul(a, x)
  call dgesv(n, 1, a, n, pivots, b, n, status)
  write (text, '(es24.15)') sum(b)
  read (text, *) x(1)
  print '(i3, 5f12.6)', status, x(1), b(1:4)
end program
