// What the random Go programs of generate.c share.
package main

import (
	"errors"
	"os"
	"strconv"
	"syscall"
)

type tally struct {
	name          string
	calls, events int
}

var tallies, opened []*tally

func tallyOf(name string) *tally {
	for _, known := range tallies {
		if known.name == name {
			return known
		}
	}
	tallies = append(tallies, &tally{name: name})
	return tallies[len(tallies)-1]
}

func start(name string) {
	tallyOf(name).calls++
	opened = append(opened, tallyOf(name))
}

func end(string) {
	opened = opened[:len(opened)-1]
}

func call(name string) func() {
	outside := len(opened)
	start(name)
	return func() { opened = opened[:outside] }
}

var (
	turns, sink uint32 = 3, 0
	ticks       [4096]uint32
	weights     [40]uint32
	numbers     []uint32
	meter       Meter
	errRound    = errors.New("round")
)

//go:noinline
func event(n uintptr) {
	/*TRUTH for _, open := range opened { open.events++ } */
	syscall.RawSyscall(syscall.SYS_GETPPID, n, 0, 0)
}

//go:noinline
func work0(x uint32) uint32 { event(0); return x + turns }

//go:noinline
func work1(x uint32) uint32 { event(1); return x + turns }

//go:noinline
func work2(x uint32) uint32 { event(2); return x + turns }

//go:noinline
func work3(x uint32) uint32 { event(3); return x + turns }

type Meter struct{ sum uint32 }

func (m *Meter) read() uint32 {
	/*TRUTH defer call("main.(*Meter).read")() */
	return m.sum
}

func (m *Meter) add(x uint32) {
	/*TRUTH defer call("main.(*Meter).add")() */
	m.sum += x & 7
}

func push(x uint32) {
	/*TRUTH defer call("main.push")() */
	numbers = append(numbers, x)
}

func isOdd(x uint32) bool {
	/*TRUTH defer call("main.isOdd")() */
	return x&1 == 1
}

func limit(x, most uint32) uint32 {
	/*TRUTH defer call("main.limit")() */
	if x > most {
		return most
	}
	return x
}

func trace(isWanted bool, x uint32) {
	/*TRUTH defer call("main.trace")() */
	if isWanted {
		sink = work0(x)
	}
}

func halve(x uint32) (uint32, bool) {
	/*TRUTH defer call("main.halve")() */
	if isOdd(x) {
		return 0, false
	}
	return x / 2, true
}

func checked(x uint32) (uint32, error) {
	/*TRUTH defer call("main.checked")() */
	if x = work3(x); x%4 == 0 {
		return 0, errRound
	}
	return x % 5, nil
}

func weight(at uint32) uint32 {
	/*TRUTH defer call("main.weight")() */
	return weights[at]*3 + 1
}

func total(count uint32) (sum uint32) {
	/*TRUTH defer call("main.total")() */
	for at := uint32(0); at < count; at++ {
		sum += weight(at)
	}
	return sum
}

func run() {
	for i := uint32(0); i < 2*turns; i++ {
		weights[i] = sink
		sink = f4(i*turns + i + sink%5)
		sink = f5(i*turns + i + sink%5)
		sink = f6(i*turns + i + sink%5)
		if len(numbers) > 20 {
			numbers = numbers[:0]
		}
	}
}

func main() {
	run()
	for _, t := range tallies {
		os.Stdout.WriteString(t.name + "," + strconv.Itoa(t.calls) + "," + strconv.Itoa(t.events) + "\n")
	}
}
