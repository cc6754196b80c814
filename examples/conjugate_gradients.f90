! Solves a dense system by conjugate gradients, with nothing but dgemv: conjugate_gradients [ORDER [PRODUCTS [RUNS]]].
! Prints each run's seconds and the norm of its solution.
program conjugate_gradients
    use, intrinsic :: iso_fortran_env, only: int64, real64
    implicit none
    external :: dgemv

    real(real64), allocatable :: a(:, :), x(:), r(:), p(:), q(:)
    real(real64) :: step, squares, old_squares
    integer(int64) :: began, ended, rate
    integer :: n, products, run, i, j

    n = argument(1, 16000)
    products = argument(2, 500)
    allocate (x(n), r(n), p(n), q(n))

    do run = 1, argument(3, 1)
        allocate (a(n, n))
        do j = 1, n
            do i = 1, n
                a(i, j) = min(i, j)
            end do
            a(j, j) = a(j, j) + n
        end do

        call system_clock(began, rate)
        x = 0
        r = 1
        p = r
        squares = n
        do i = 1, products
            call dgemv('N', n, n, 1.0_real64, a, n, p, 1, 0.0_real64, q, 1)
            step = squares / max(dot_product(p, q), tiny(step))
            x = x + step * p
            r = r - step * q
            old_squares = max(squares, tiny(squares))
            squares = dot_product(r, r)
            p = r + squares / old_squares * p
        end do
        call system_clock(ended)
        print '(f10.4, es22.12)', real(ended - began, real64) / rate, norm2(x)
        deallocate (a)
    end do

contains

    integer function argument(position, default)
        integer, intent(in) :: position, default
        character(32) :: text
        argument = default
        call get_command_argument(position, text)
        if (text /= '') read (text, *) argument
    end function

end program
