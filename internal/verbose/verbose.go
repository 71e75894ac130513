// Package verbose carries the log of requests and probes in a context.
//
// It has a key of its own, because client-go writes whole replies, Secrets included, to a logger under logr's key.
package verbose

import (
	"context"

	"github.com/go-logr/logr"
)

// Level is the verbosity from which requests and probes are logged.
const Level = 4

type key struct{}

// NewContext returns a context whose requests and probes go to the logger.
func NewContext(ctx context.Context, logger logr.Logger) context.Context {
	return context.WithValue(ctx, key{}, logger.V(Level))
}

// From returns the context's logger, or one that is not enabled.
func From(ctx context.Context) logr.Logger {
	logger, _ := ctx.Value(key{}).(logr.Logger)
	return logger
}
