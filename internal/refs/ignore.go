package refs

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/text"
)

// IgnoreList holds the entries of an ignore annotation.
type IgnoreList []string

// AnnotatedIgnores reads the ignore annotation of a referrer or a Namespace.
func AnnotatedIgnores(object metav1.Object) IgnoreList {
	return strings.Fields(strings.ReplaceAll(object.GetAnnotations()[finding.IgnoreAnnotation], ",", " "))
}

// Has reports whether the list has a reason, in any letter case.
func (l IgnoreList) Has(reason finding.Reason) bool {
	return slices.ContainsFunc(l, func(listed string) bool { return strings.EqualFold(listed, string(reason)) })
}

// Warnings returns a sentence for each entry that can never match.
func (l IgnoreList) Warnings(kind, name string) (warnings []string) {
	for _, entry := range l {
		_, notVerdict := finding.ParseVerdict(entry)
		if _, isReason := finding.Lookup(entry); !isReason && notVerdict != nil {
			warnings = append(warnings, text.Printable(fmt.Sprintf("The annotation %s on %s %s lists %q, which is not a reason.",
				finding.IgnoreAnnotation, kind, name, text.Clip(entry))))
		}
	}
	return warnings
}
