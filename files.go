package plumb

import (
	"context"
	"io"
	"slices"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/repository"
	"github.com/kubeplumb/plumb/internal/state/manifest"
)

// Files says where to read manifests from.
type Files struct {
	// Paths are files, folders, and "-" for Stdin.
	// A folder may hold many releases: each kustomization that no other includes, each Helm chart, and loose files.
	Paths []string
	Stdin io.Reader
	// ReadTimeout, if set, is how long to wait for more data from Stdin or from a path that is a pipe.
	ReadTimeout time.Duration

	// Kustomizations are folders to build, as for kubectl -k.
	Kustomizations []string
	// Values are files of values for the charts, which are rendered by the helm on the PATH.
	Values []string
	// Exclude are globs, with **, for what to leave out of each folder in Paths. What git ignores is left out too.
	Exclude []string
}

// CheckFiles traces each release in the files by itself, with endpoints predicted from their pod templates. Nothing is probed.
//
// With a nil config it needs no cluster. Otherwise it checks that cluster as if the files were applied,
// and sets each fault's Change. Only introduced faults then fail the report.
// The options' Namespace is the default for objects that have none.
//
// If a release is malformed, there is an error, and a report of the other releases if there are any.
func CheckFiles(ctx context.Context, config *rest.Config, files Files, options Options) (*finding.Report, error) {
	everywhere := options.AllNamespaces
	options.AllNamespaces = true
	job, err := options.parse()
	if err != nil {
		return nil, err
	}
	if config != nil {
		job.Client, err = connect(ctx, config)
		if err != nil {
			return nil, err
		}
		defer job.Client.Close()
	}
	input := repository.Input{
		Options: manifest.Options{
			Kinds: job.Selection.Kinds, Namespace: job.Probes.Home, Guessed: options.Namespace == "" && config == nil, Statuses: config == nil,
		},
		Paths: files.Paths, Stdin: files.Stdin, ReadTimeout: files.ReadTimeout,
		Kustomizations: files.Kustomizations, Values: files.Values, Exclude: slices.Concat(files.Exclude, job.Settings.Exclude),
	}
	check := &engine.FileCheck{Job: job, Everywhere: everywhere}
	report, err := repository.Check(ctx, input, check.Trace)
	job.Describe(report)
	if report != nil {
		report.Summary.Notes = append(report.Summary.Notes, job.Settings.ExcludeNotes()...)
	}
	if err == nil {
		if err := check.RequireNamed(); err != nil {
			return nil, err
		}
	}
	if config != nil {
		err = withPendingCredentials(job.Client, err)
	}
	return report, err
}
