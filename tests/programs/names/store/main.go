// Each function is called 100 times, some of them only as inlined copies.
package main

import (
	"fmt"
	"regexp/syntax"

	shop "example.test/store/shop.v2"
)

type Shape interface{ Area() int }

type Square int

func (s Square) Area() int { return square(int(s)) }

func square(side int) int { return side * (side + total) }

//go:noinline
func twice[T int | float64](x T) T { return x + x }

//go:noinline
func restock(round int) {
	if round%2 == 0 {
		total += count(round)
	} else {
		total -= count(round) * 3
	}
	shop.Restock()
	shop.Count()
}

func count(round int) int { return total ^ round }

var (
	total  int
	shape  Shape = Square(2)
	double       = twice[int]
	// The interface calls String through a wrapper, in which it is inlined.
	operation fmt.Stringer = syntax.InstAlt
)

func main() {
	for round := 0; round < 100; round++ {
		restock(round)
		total += shape.Area()
		total += double(round)
		total += len(operation.String())
	}
}
