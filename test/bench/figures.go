package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"
)

var started = time.Now()

// progress goes to stderr, so that stdout is the report alone.
func (b *bench) progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "    (%s, %3.0f s: %s)\n", b.name, time.Since(started).Seconds(), fmt.Sprintf(format, args...))
}

// unit is the format of a number.
type unit string

const (
	times        unit = "%.2fx"
	mebibytes    unit = "%.0f MiB"
	milliseconds unit = "%.0f ms"
	count        unit = "%.0f"
)

func (u unit) of(value float64) string { return fmt.Sprintf(string(u), value) }

func inMilliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// note prints a figure that has no target.
func note(label, value string) { fmt.Printf("  %-62s %s\n", label, value) }

func atMost(label string, value, target float64, u unit) {
	judge(label, u.of(value), "at most "+u.of(target), value <= target)
}

func atLeast(label string, value, target float64, u unit) {
	judge(label, u.of(value), "at least "+u.of(target), value >= target)
}

func judge(label, value, target string, met bool) {
	verdict := "MISSED"
	if met {
		verdict = "met"
	}
	note(label, fmt.Sprintf("%-9s target %-17s %s", value, target, verdict))
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// durations are the times of several runs.
type durations []time.Duration

func (d durations) median() float64 { return inMilliseconds(median(d)) }

func (d durations) String() string {
	return fmt.Sprintf("%-9s (%.0f to %.0f)", milliseconds.of(d.median()), inMilliseconds(slices.Min(d)), inMilliseconds(slices.Max(d)))
}
