package plumb

import (
	"context"
	"io"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/state/manifest"
)

// Files says where to read manifests from.
type Files struct {
	// Paths are files, folders, and "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// ReadTimeout, if set, is how long to wait for more data from Stdin or from a path that is a pipe.
	ReadTimeout time.Duration
}

// CheckFiles traces manifests as a whole release, with endpoints predicted from their pod templates. Nothing is probed.
//
// With a nil config it needs no cluster. Otherwise it checks that cluster as if the files were applied,
// and sets each fault's Change. Only introduced faults then fail the report.
// The options' Namespace is the default for objects that have none.
func CheckFiles(ctx context.Context, config *rest.Config, files Files, options Options) (*finding.Report, error) {
	everywhere := options.AllNamespaces
	options.AllNamespaces = true
	job, err := options.parse()
	if err != nil {
		return nil, err
	}
	read, err := manifest.Read(ctx, manifest.Input{
		Kinds: job.Selection.Kinds, Paths: files.Paths, Stdin: files.Stdin, ReadTimeout: files.ReadTimeout,
		Namespace: job.Probes.Home, Guessed: options.Namespace == "" && config == nil,
	})
	if err != nil {
		return nil, err
	}
	if config == nil {
		return engine.CheckFiles(ctx, job, read, everywhere)
	}
	job.Client, err = connect(ctx, config)
	if err != nil {
		return nil, err
	}
	defer job.Client.Close()
	report, err := engine.CheckFiles(ctx, job, read, everywhere)
	return report, withPendingCredentials(job.Client, err)
}
