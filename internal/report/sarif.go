package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/kubeplumb/plumb/finding"
)

// These are the few parts of SARIF 2.1.0 that plumb writes.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name    string      `json:"name"`
				Version string      `json:"version,omitempty"`
				Rules   []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		ColumnKind  string            `json:"columnKind"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
		FullDescription  sarifText `json:"fullDescription"`
		Help             sarifText `json:"help"`
	}
	sarifInvocation struct {
		Successful    bool                `json:"executionSuccessful"`
		Notifications []sarifNotification `json:"toolExecutionNotifications,omitempty"`
	}
	sarifNotification struct {
		Message sarifText `json:"message"`
	}
	sarifResult struct {
		RuleID        string             `json:"ruleId"`
		Level         string             `json:"level"`
		Message       sarifText          `json:"message"`
		Locations     []sarifLocation    `json:"locations"`
		Fingerprints  map[string]string  `json:"partialFingerprints"`
		BaselineState string             `json:"baselineState,omitempty"`
		Suppressions  []sarifSuppression `json:"suppressions,omitempty"`
	}
	sarifSuppression struct {
		Kind string `json:"kind"`
	}
	sarifLocation struct {
		Physical *sarifPhysical `json:"physicalLocation,omitempty"`
		Logical  []sarifLogical `json:"logicalLocations"`
	}
	sarifPhysical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			Line   int `json:"startLine"`
			Column int `json:"startColumn"`
		} `json:"region"`
	}
	sarifLogical struct {
		Name string `json:"fullyQualifiedName"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

// sarifLiteral keeps a viewer from reading brackets in a message as a link.
var sarifLiteral = strings.NewReplacer("](", `\](`)

// SARIF writes each result that is not Healthy. The rule is its reason, or its verdict if it has no reason.
func (ci ForCI) SARIF(w io.Writer, report *finding.Report) error {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Invocations: []sarifInvocation{{Successful: true}}, Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name, driver.Version, driver.Rules = "plumb", ci.Version, []sarifRule{}
	for _, note := range report.Summary.Notes {
		run.Invocations[0].Notifications = append(run.Invocations[0].Notifications, sarifNotification{sarifText{note}})
	}
	described := map[string]bool{}
	for i := range report.Results {
		r := &report.Results[i]
		if ci.severity(r) == notReported {
			continue
		}
		result := ci.sarifResult(r)
		run.Results = append(run.Results, result)
		if !described[result.RuleID] {
			described[result.RuleID] = true
			driver.Rules = append(driver.Rules, newSARIFRule(result.RuleID))
		}
	}
	return writeJSON(w, sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

func newSARIFRule(id string) sarifRule {
	entry, _ := finding.Lookup(id)
	meaning := cmp.Or(entry.Meaning, "The reference is "+id+", and no fault was found.")
	return sarifRule{ID: id, ShortDescription: sarifText{id}, FullDescription: sarifText{meaning}, Help: sarifText{cmp.Or(entry.Fix, meaning)}}
}

func (ci ForCI) sarifResult(r *finding.Result) sarifResult {
	fingerprint := sha256.Sum256([]byte(r.Referrer() + string(r.Reason)))
	result := sarifResult{
		RuleID:        cmp.Or(string(r.Reason), string(r.Verdict)),
		Level:         map[severity]string{failure: "error", warning: "warning", notice: "note"}[ci.severity(r)],
		Message:       sarifText{sarifLiteral.Replace(plainText(r))},
		Locations:     []sarifLocation{{Logical: []sarifLogical{{strings.TrimSpace(r.Referrer() + " " + r.Field)}}}},
		Fingerprints:  map[string]string{"plumb/v1": hex.EncodeToString(fingerprint[:16])},
		BaselineState: map[finding.Change]string{finding.Introduced: "new", finding.Unchanged: "unchanged"}[r.Change],
	}
	if r.Ignored {
		result.Suppressions = []sarifSuppression{{"inSource"}}
	}
	if r.IgnoredBy == finding.BySettings {
		result.Suppressions = []sarifSuppression{{"external"}}
	}
	if r.File != "" {
		uri := url.URL{Path: repositoryPath(r.File)}
		if filepath.IsAbs(r.File) {
			uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
		}
		place := &sarifPhysical{}
		place.Artifact.URI, place.Region.Line, place.Region.Column = uri.String(), r.Line, r.Column
		result.Locations[0].Physical = place
	}
	return result
}
