package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// subject is something to time, and after [bench.measure] what it cost.
type subject struct {
	label string
	// run does it once, and fails on a wrong answer.
	run func(context.Context) (cost, error)

	walls durations
	peaks []float64
}

// cost is that of one run. The peak is in MiB, and zero where no process ran.
type cost struct {
	wall time.Duration
	peak float64
}

func (s *subject) wall() float64 { return s.walls.median() }
func (s *subject) peak() float64 { return median(s.peaks) }

// measure runs the subjects in turns, so that a slow moment of the machine
// falls on all alike, and prints their medians. An extra first turn warms caches.
func (b *bench) measure(ctx context.Context, turns int, subjects ...*subject) error {
	b.progress("timing")
	for turn := range turns + 1 {
		for _, s := range subjects {
			cost, err := s.run(ctx)
			if err != nil {
				return fmt.Errorf("%s: %w", s.label, err)
			}
			if turn > 0 {
				s.walls, s.peaks = append(s.walls, cost.wall), append(s.peaks, cost.peak)
			}
		}
	}
	for _, s := range subjects {
		figures := s.walls.String()
		if s.peak() > 0 {
			figures = fmt.Sprintf("%-28s %s", figures, mebibytes.of(s.peak()))
		}
		note(s.label, figures)
	}
	return nil
}

// command is a whole process on the laptop.
type command struct {
	program   string
	args, env []string
	exitCode  int
	verify    func(stdout []byte) error
}

// built is the path of a program that make bench built.
func (b *bench) built(name string) string { return filepath.Join(b.bin, name) }

func (b *bench) process(label string, c command) *subject {
	return &subject{label: label, run: func(ctx context.Context) (cost, error) {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
		defer cancel()
		// The meter starts after nsenter, so no subject pays for that.
		cmd := b.Laptop(ctx, b.built("meter"), append([]string{c.program}, c.args...)...)
		cmd.Env = append(cmd.Env, c.env...)
		return c.meter(cmd)
	}}
}

func (c command) meter(cmd *exec.Cmd) (spent cost, _ error) {
	figures, meterEnd, err := os.Pipe()
	if err != nil {
		return spent, err
	}
	defer figures.Close()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles, cmd.WaitDelay = &stdout, &stderr, []*os.File{meterEnd}, time.Minute
	err = cmd.Run()
	_ = meterEnd.Close()
	if cmd.ProcessState == nil {
		return spent, err
	}
	if code := cmd.ProcessState.ExitCode(); code != c.exitCode {
		return spent, fmt.Errorf("exit %d, not %d\n%.2000s%.2000s", code, c.exitCode, &stderr, &stdout)
	}
	var kibibytes float64
	if _, err := fmt.Fscan(figures, &spent.wall, &kibibytes); err != nil {
		return spent, fmt.Errorf("reading the meter: %w", err)
	}
	spent.peak = kibibytes / 1024
	return spent, c.verify(stdout.Bytes())
}
