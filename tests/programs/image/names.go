// Methods, a generic function, an inlined one, and one named like a piece of another.
package main

import "os"

type Counter struct{ n int }

//go:noinline
func (c *Counter) Add(by int) { c.n += by }

//go:noinline
func twice[T int | float64](x T) T { return x + x }

func small(x int) int { return x*x + len(os.Args) }

//go:noinline
func cold(x int) int { return small(x) + 1 }

func main() {
	var c Counter
	c.Add(twice(len(os.Args)) + int(twice(1.5)) + cold(2))
	os.Exit(c.n)
}
