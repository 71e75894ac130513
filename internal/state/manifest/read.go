package manifest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/blocking"
)

// MaxFile is the most bytes that one file, or standard input, may have.
const MaxFile = 256 << 20

// UnverifiedError means that a release cannot be built from the files alone, although nothing may be wrong with it.
type UnverifiedError struct {
	// Why is a sentence for a result.
	Why string
	// Creators say which Services the release may have.
	Creators []Creator
}

func (e *UnverifiedError) Error() string { return e.Why }

// Unverified returns an [UnverifiedError].
func Unverified(format string, args ...any) error {
	return &UnverifiedError{Why: fmt.Sprintf(format, args...)}
}

// ReadFile reads a file as text. The timeout, if set, is how long to wait for more data from a pipe.
func ReadFile(ctx context.Context, path string, timeout time.Duration) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return readPipe(ctx, path, timeout)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return read(path, file, info.Size())
}

// ReadStdin is like [ReadFile], for standard input.
func ReadStdin(ctx context.Context, stdin io.Reader, timeout time.Duration) (string, error) {
	if stdin == nil {
		return "", errors.New("no standard input was given")
	}
	return read(finding.Stdin, blocking.NewReader(ctx, "standard input", timeout, stdin), 0)
}

// readPipe reads a FIFO or a device. Opening one blocks until it has a writer, and reading it until the writer sends data.
func readPipe(ctx context.Context, path string, timeout time.Duration) (string, error) {
	what := "input from " + path
	file, err := blocking.Call(ctx, what, timeout, func() (*os.File, error) { return os.Open(path) })
	if err != nil {
		return "", err
	}
	defer file.Close()
	return read(path, blocking.NewReader(ctx, what, timeout, file), 0)
}

func read(name string, from io.Reader, size int64) (string, error) {
	var content strings.Builder
	if size <= MaxFile {
		content.Grow(int(size))
		limited := &io.LimitedReader{R: from, N: MaxFile + 1}
		if _, err := io.Copy(&content, transform.NewReader(limited, unicode.BOMOverride(transform.Nop))); err != nil {
			return "", withFileName(name, err)
		}
		size = MaxFile + 1 - limited.N
	}
	if size > MaxFile {
		return "", fmt.Errorf("%s is larger than %d MiB", name, MaxFile>>20)
	}
	return content.String(), nil
}

// withFileName adds the file's name to an error that does not have it yet.
func withFileName(name string, err error) error {
	if _, named := errors.AsType[*blocking.Error](err); named {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}
