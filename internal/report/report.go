// Package report writes a report for people and for programs.
package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubeplumb/plumb/finding"
)

// Writer writes a report in one format.
type Writer func(io.Writer, *finding.Report) error

// JSON writes the report as one JSON document.
func JSON(w io.Writer, report *finding.Report) error {
	return streamJSON(w, withoutResults(report), report.Results)
}

func withoutResults(report *finding.Report) *finding.Report {
	head := *report
	head.Results = []finding.Result{}
	return &head
}

// streamJSON writes head, which must end with an empty list, and puts the results in that list.
// It encodes one result at a time, because the encoder needs several times its output in memory.
func streamJSON[T any](w io.Writer, head T, results []finding.Result) error {
	if len(results) == 0 {
		return writeJSON(w, head)
	}
	var part bytes.Buffer
	if err := writeJSON(&part, head); err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	_, _ = out.Write(bytes.TrimSuffix(part.Bytes(), []byte("[]\n}\n")))
	encoder := json.NewEncoder(&part)
	encoder.SetIndent("    ", "  ")
	encoder.SetEscapeHTML(false)
	separator := "[\n    "
	for i := range results {
		part.Reset()
		if err := encoder.Encode(&results[i]); err != nil {
			return err
		}
		_, _ = out.WriteString(separator)
		_, _ = out.Write(bytes.TrimSpace(part.Bytes()))
		separator = ",\n    "
	}
	_, _ = out.WriteString("\n  ]\n}\n")
	return out.Flush()
}

func writeJSON[T any](w io.Writer, document T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

// YAML writes the same document as JSON does, a result at a time: the encoder needs many times its input in memory.
func YAML(w io.Writer, report *finding.Report) error {
	out := bufio.NewWriter(w)
	head := struct {
		*finding.Report
		Results []finding.Result `json:"results,omitempty"`
	}{Report: report}
	if err := writeYAML(out, head); err != nil {
		return err
	}
	if len(report.Results) == 0 {
		_, _ = out.WriteString("results: []\n")
	} else {
		_, _ = out.WriteString("results:\n")
	}
	for i := range report.Results {
		if err := writeYAML(out, report.Results[i:i+1]); err != nil {
			return err
		}
	}
	return out.Flush()
}

// writeYAML goes through JSON for the field names. sigs.k8s.io/yaml does too, but spends half its time parsing that as YAML.
func writeYAML[T any](w io.Writer, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	var tree any
	if err := utiljson.Unmarshal(data, &tree); err != nil {
		return err
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	return errors.Join(encoder.Encode(tree), encoder.Close())
}
