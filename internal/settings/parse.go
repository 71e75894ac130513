package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
)

// maxBytes is also what a ConfigMap holds.
const maxBytes = 1 << 20

// KindLookup returns the kind of referrer that a user's spelling stands for.
type KindLookup func(spelling string) (kind string, err error)

// document is the file as it is written.
type document struct {
	Ignore  []*ignoreEntry
	Probe   []*probeEntry
	Exclude []string
}

// matchKeys are nodes, because a key with an empty value must not pass for one that is absent and matches everything.
type matchKeys struct{ Kind, Namespace, Name yaml.Node }

type ignoreEntry struct {
	Match         matchKeys `yaml:",inline"`
	Reason, Until yaml.Node
	Comment       string
}

type probeEntry struct {
	Match matchKeys `yaml:",inline"`
	Level string
}

// Read reads a settings file.
func Read(file string, lookup KindLookup) (Settings, error) {
	opened, err := os.Open(file)
	if err != nil {
		return Settings{}, fmt.Errorf("settings: %w", err)
	}
	defer opened.Close()
	data, err := io.ReadAll(io.LimitReader(opened, maxBytes+1))
	if err != nil {
		return Settings{}, fmt.Errorf("settings: %w", err)
	}
	s, err := parse(data, lookup)
	if err != nil {
		return Settings{}, fmt.Errorf("settings in %s: %w", file, err)
	}
	s.File = text.Printable(file)
	return s, nil
}

func parse(data []byte, lookup KindLookup) (s Settings, _ error) {
	written, err := decode(data)
	if err != nil {
		return s, err
	}
	for i, entry := range written.Ignore {
		parsed, err := cmp.Or(entry, &ignoreEntry{}).parse(lookup)
		if err != nil {
			return s, fmt.Errorf("ignore[%d]: %w", i, err)
		}
		s.ignores = append(s.ignores, parsed)
	}
	for i, entry := range written.Probe {
		parsed, err := cmp.Or(entry, &probeEntry{}).parse(lookup)
		if err != nil {
			return s, fmt.Errorf("probe[%d]: %w", i, err)
		}
		s.probes = append(s.probes, parsed)
	}
	s.Exclude = written.Exclude
	return s, nil
}

// These parts of the decoder's errors name Go types.
var (
	unknownField = regexp.MustCompile(`field (.*) not found in type \S+`)
	wrongType    = regexp.MustCompile(`cannot unmarshal !!(\w+.*) into \S+`)
)

func decode(data []byte) (written document, _ error) {
	if len(data) > maxBytes {
		return written, errors.New("the file is larger than 1 MiB")
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	err := decoder.Decode(&written)
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		message := unknownField.ReplaceAllString(mismatch.Errors[0], `unknown key "$1"`)
		return written, errors.New(wrongType.ReplaceAllString(message, "a $1 does not belong here"))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return written, err
	}
	if !errors.Is(decoder.Decode(&yaml.Node{}), io.EOF) {
		return written, errors.New("the file must hold one YAML document")
	}
	return written, nil
}

// parseKey passes a key's text to parse, unless the key is absent.
func parseKey[T any](key string, node yaml.Node, parse func(string) (T, error)) (value T, _ error) {
	if node.IsZero() {
		return value, nil
	}
	var written string
	if node.Decode(&written) != nil || written == "" {
		return value, fmt.Errorf("%s needs one value", key)
	}
	value, err := parse(written)
	if err != nil {
		return value, fmt.Errorf("%s: %w", key, err)
	}
	return value, nil
}

func (k matchKeys) parse(lookup KindLookup) (match, error) {
	kind, kindErr := parseKey("kind", k.Kind, lookup)
	namespace, namespaceErr := parseKey("namespace", k.Namespace, parseGlob)
	name, nameErr := parseKey("name", k.Name, parseGlob)
	return match{kind, namespace, name}, cmp.Or(kindErr, namespaceErr, nameErr)
}

func (e *ignoreEntry) parse(lookup KindLookup) (ignore, error) {
	m, matchErr := e.Match.parse(lookup)
	reason, reasonErr := parseKey("reason", e.Reason, parseReason)
	until, untilErr := parseKey("until", e.Until, parseDate)
	err := cmp.Or(matchErr, reasonErr, untilErr)
	if err == nil && m == (match{}) && reason == "" {
		err = errors.New("give at least one of kind, namespace, name and reason")
	}
	return ignore{m, reason, until, e.Comment}, err
}

func (e *probeEntry) parse(lookup KindLookup) (probeLimit, error) {
	m, err := e.Match.parse(lookup)
	restriction, known := map[string]refs.Restriction{"none": refs.NoProbes, "connect": refs.ConnectOnly}[strings.ToLower(e.Level)]
	if err == nil && !known {
		err = errors.New("level must be none or connect: settings can only lower it")
	}
	return probeLimit{m, restriction}, err
}

func parseGlob(glob string) (string, error) {
	if _, err := path.Match(glob, ""); err != nil {
		return "", fmt.Errorf("%q is not a glob", glob)
	}
	return glob, nil
}

func parseReason(name string) (finding.Reason, error) {
	if entry, known := finding.Lookup(name); known {
		return entry.Reason, nil
	}
	verdict, err := finding.ParseVerdict(name)
	if err != nil || verdict == finding.Healthy {
		return "", fmt.Errorf("%q is not a reason; 'plumb explain' lists them", name)
	}
	return finding.Reason(verdict), nil
}

func parseDate(date string) (time.Time, error) {
	// Tools that rewrite YAML may turn a date into its midnight.
	day, err := time.Parse(time.DateOnly, strings.TrimSuffix(date, "T00:00:00Z"))
	if err != nil || day.IsZero() {
		return day, fmt.Errorf("%q is not a date such as 2027-06-01", date)
	}
	return day, nil
}
