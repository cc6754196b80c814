! An ordinary program that knows nothing of blaslift: it steps X <- (A X + X) / 2 with BLAS.
!
!   matrix_products [ORDER [STEPS [FILE]]]
!
! Given a file, it saves its result there; or, if the file exists, compares with it.
program matrix_products
  use, intrinsic :: iso_fortran_env, only: int64, real64
  implicit none
  external :: dgemm

  integer :: n, steps, step, seed_size
  integer(int64) :: began, ended, ticks_per_second
  real(real64), allocatable :: a(:, :), x(:, :), y(:, :)
  character(len=4096) :: file

  n = argument(1, 4000)
  steps = argument(2, 20)
  call get_command_argument(3, file)

  allocate (a(n, n), x(n, n), y(n, n))
  call random_seed(size=seed_size)
  call random_seed(put=[(step, step=1, seed_size)])
  call random_number(a)
  call random_number(x)
  a = (a - 0.5_real64)*sqrt(12.0_real64/n) ! Its eigenvalues then fill the unit disc, so X stays near 1.
  do step = 1, n
    a(step, step) = a(step, step) + 1
  end do

  call system_clock(began, ticks_per_second)
  do step = 1, steps
    call dgemm('N', 'N', n, n, n, 0.5_real64, a, n, x, n, 0.0_real64, y, n)
    call swap(x, y)
  end do
  call system_clock(ended)
  print '(i0, a, i0, a, f8.3, a)', steps, ' products of order ', n, ' took ', &
    real(ended - began, real64)/ticks_per_second, ' s'

  if (file /= '') call save_or_compare()

contains

  integer function argument(position, default)
    integer, intent(in) :: position, default
    character(len=32) :: text
    integer :: status

    argument = default
    call get_command_argument(position, text)
    if (text == '') return
    read (text, *, iostat=status) argument
    if (status /= 0 .or. argument < 1) error stop 'usage: matrix_products [ORDER [STEPS [FILE]]]'
  end function argument

  subroutine swap(first, second)
    real(real64), allocatable, intent(inout) :: first(:, :), second(:, :)
    real(real64), allocatable :: held(:, :)

    call move_alloc(first, held)
    call move_alloc(second, first)
    call move_alloc(held, second)
  end subroutine swap

  subroutine save_or_compare()
    integer :: unit
    logical :: exists

    inquire (file=file, exist=exists)
    open (newunit=unit, file=file, access='stream')
    if (exists) then
      read (unit) y
      print '(a, es9.2, a, es9.2)', 'largest difference ', maxval(abs(x - y)), ' among values up to ', maxval(abs(y))
    else
      write (unit) x
    end if
    close (unit)
  end subroutine save_or_compare

end program matrix_products
