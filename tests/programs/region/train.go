// Added to a random Go program, this makes it write a profile to guide its next build.
package main

import (
	"os"
	"runtime/pprof"
	"time"
)

func init() {
	if err := pprof.StartCPUProfile(os.Stdout); err != nil {
		panic(err)
	}
	for began := time.Now(); time.Since(began) < 300*time.Millisecond; {
		run()
	}
	pprof.StopCPUProfile()
	os.Exit(0)
}
