! Each procedure is called 100 times, unless a comment says otherwise.
module Shop
  use iso_c_binding
  implicit none
  private :: Hidden
  interface
    integer(c_int) function getppid() bind(c)
      import :: c_int
    end function
    module subroutine Deliver()
    end subroutine
  end interface
  integer, volatile :: sink
contains
  subroutine Restock(n)
    integer, intent(in) :: n
    integer :: i
    do i = 1, n
      call Count_Shelf()
    end do
    call Hidden()
  contains
    subroutine Count_Shelf() ! 200 times
      sink = getppid() + i
    end subroutine
  end subroutine

  subroutine Hidden()
    sink = getppid() + 1
  end subroutine

  subroutine Bound() bind(c)
    sink = getppid() + 2
  end subroutine

  subroutine Renamed() bind(c, name="shop_renamed")
    sink = getppid() + 3
  end subroutine
end module

submodule (Shop) Van
contains
  module subroutine Deliver()
    call Drive()
    sink = 0
  end subroutine

  subroutine Drive()
    sink = getppid() + 4
  end subroutine
end submodule

subroutine Audit()
  use Shop
  sink = getppid() + 5
end subroutine

program Main ! once
  use Shop
  implicit none
  integer :: i
  do i = 1, 100
    call Restock(2)
    call Bound()
    call Renamed()
    call Deliver()
    call Audit()
    call Sweep()
  end do
contains
  subroutine Sweep()
    sink = getppid() + 6
  end subroutine
end program
