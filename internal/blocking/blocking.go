// Package blocking lets a context or a timeout interrupt calls that accept neither, such as opening a FIFO or reading stdin.
//
// Go cannot stop such a call. It runs in a goroutine, which is left behind until the call returns.
package blocking

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"time"
)

// Error says what plumb was waiting for when it gave up.
type Error struct {
	// What is a noun phrase, such as "standard input".
	What string
	// Err is why plumb gave up: a timeout or a cancellation.
	Err error
}

func (e *Error) Error() string { return fmt.Sprintf("%v while waiting for %s", e.Err, e.What) }
func (e *Error) Unwrap() error { return e.Err }

// TimeoutError means that a call took longer than this.
type TimeoutError time.Duration

func (e TimeoutError) Error() string { return "timed out after " + time.Duration(e).String() }

// Call returns call's results, or an [Error] as soon as ctx ends or the timeout passes. A zero timeout means none.
func Call[T any](ctx context.Context, what string, timeout time.Duration, call func() (T, error)) (T, error) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, TimeoutError(timeout))
		defer cancel()
	}
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := call()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		var zero T
		return zero, &Error{What: what, Err: contextError{ctx.Err(), context.Cause(ctx)}}
	}
}

// contextError prints as a context's cause, and also matches the context's error, which is what callers test for.
type contextError struct{ err, cause error }

func (e contextError) Error() string   { return e.cause.Error() }
func (e contextError) Unwrap() []error { return []error{e.err, e.cause} }

// bufferSize is a pipe's usual capacity. Smaller reads would start more goroutines.
const bufferSize = 64 << 10

// NewReader makes each read of source a [Call], so the timeout limits a silence and not the whole transfer.
func NewReader(ctx context.Context, what string, timeout time.Duration, source io.Reader) io.Reader {
	return bufio.NewReaderSize(&reader{ctx: ctx, what: what, timeout: timeout, source: source, buffer: make([]byte, bufferSize)}, bufferSize)
}

type reader struct {
	ctx     context.Context
	what    string
	timeout time.Duration
	source  io.Reader
	// buffer keeps an abandoned read from writing to the caller's memory.
	buffer []byte
	// err is the first error. Nothing is read after it, because an abandoned read may still be using the buffer.
	err error
}

func (r *reader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	buffer := r.buffer[:min(len(p), len(r.buffer))]
	var n int
	n, r.err = Call(r.ctx, r.what, r.timeout, func() (int, error) { return r.source.Read(buffer) })
	return copy(p, buffer[:n]), r.err
}
