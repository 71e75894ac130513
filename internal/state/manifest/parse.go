package manifest

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
	"github.com/kubeplumb/plumb/internal/yamldoc"
)

// batchSize is how many bytes of documents a worker takes at a time.
const batchSize = 128 << 10

// Options say how to parse.
type Options struct {
	// Kinds are the kinds of referrer to look for.
	Kinds trace.Kinds
	// Namespace is that of objects which name none. Guessed is set when nobody chose it.
	Namespace string
	Guessed   bool
	// ReferrersOnly skips every other kind.
	ReferrersOnly bool
	// Statuses keeps the statuses of objects that were saved from a cluster.
	Statuses bool
}

// Parser parses manifests. It may be used concurrently.
type Parser struct {
	Options
	kinds kindTable
}

// NewParser returns a parser with these options.
func NewParser(options Options) *Parser { return &Parser{options, knownKinds(options.Kinds)} }

// Text is the content of a file, or the output of a tool.
type Text struct {
	Name, Content string
	// Origin, if set, finds the source of an object that a tool generated. It returns nil if it cannot.
	// The template is the path in Helm's "# Source:" comment, if the document has one.
	Origin func(object yamldoc.Value, template string) Locator
}

// batch is some documents of one text, and what they hold.
type batch struct {
	Files
	text         Text
	pieces       []yamldoc.Piece
	keepStatuses bool
	// template is the Helm template of the piece that is being parsed.
	template string
	err      error
}

// Parse parses a text's documents concurrently. Of several errors it returns the first. Pass the result to [Join].
func (p *Parser) Parse(ctx context.Context, text Text) (*Files, error) {
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	var batches []*batch
	var pieces []yamldoc.Piece
	size := 0
	start := func() {
		b := &batch{text: text, pieces: pieces, keepStatuses: p.Statuses}
		batches, pieces, size = append(batches, b), nil, 0
		workers.Go(func() error {
			b.err = cmp.Or(ctx.Err(), p.parseBatch(b))
			return nil
		})
	}
	for piece := range yamldoc.Split(withoutLogs(text.Content)) {
		pieces, size = append(pieces, piece), size+len(piece.Text)
		if size >= batchSize {
			start()
		}
		if ctx.Err() != nil {
			break
		}
	}
	start()
	_ = workers.Wait()

	files := &Files{}
	for _, b := range batches {
		if b.err != nil {
			return nil, fmt.Errorf("%s: %w", text.Name, b.err)
		}
		files.add(&b.Files)
	}
	return files, nil
}

func (p *Parser) parseBatch(b *batch) error {
	var parser yamldoc.Parser
	for _, piece := range b.pieces {
		documents, err := parser.Parse(piece)
		if err != nil {
			return err
		}
		b.template = helmTemplate(piece.Text)
		b.FromHelm = b.FromHelm || b.template != ""
		implied := typeMeta{}
		if itemKind := strings.TrimSuffix(piece.List.Kind, "List"); itemKind != "" {
			implied = typeMeta{piece.List.APIVersion, itemKind}
		}
		for _, document := range documents {
			// The lines of a list before its first item are a piece too.
			if document.Get("items").Exists() {
				implied = typeMeta{}
			}
			if err := p.add(b, document, implied); err != nil {
				return err
			}
		}
	}
	return nil
}

// helmTemplate returns the path in the comment that Helm starts each document with, or the empty string.
func helmTemplate(document string) string {
	rest, found := strings.CutPrefix(strings.TrimLeft(document, "-\n "), "# Source: ")
	path, _, _ := strings.Cut(rest, "\n")
	if !found || (!strings.Contains(path, "/templates/") && !strings.Contains(path, "crds/")) {
		return ""
	}
	return strings.Clone(strings.TrimSpace(path))
}

var containerLog = regexp.MustCompile(`(?ms)^==== START logs for container .*?==== END logs for container [^\n]*`)

// withoutLogs blanks the container logs that kubectl cluster-info dump prints between its lists. Line numbers stay the same.
func withoutLogs(content string) string {
	if !strings.Contains(content, "\n==== START logs for container ") {
		return content
	}
	return containerLog.ReplaceAllStringFunc(content, func(log string) string { return strings.Repeat("\n", strings.Count(log, "\n")) })
}

// addDumped keeps an object as the cluster had it. One that does not decode fails as a manifest too, or is of an old API version.
func (b *batch) addDumped(o object, kind *resource.Type) {
	o.source = &refs.Source{}
	decoded, err := decode(o, kind.New)
	if err != nil {
		return
	}
	// A dump that was trimmed by hand may lack the defaults.
	switch typed := decoded.(type) {
	case *corev1.Service:
		applyServiceDefaults(typed)
	case *corev1.Pod:
		applyPodDefaults(&typed.Spec)
	}
	b.Dumped = append(b.Dumped, state.Other{Type: kind, Object: decoded})
}
