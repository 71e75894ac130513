package probe

import (
	"fmt"
	"net/http"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/text"
)

var (
	// missedPatch is some mutating webhook's patch that does not fit the object. The API server does not say whose.
	missedPatch = regexp.MustCompile(`^Internal error occurred: ` +
		`(?:.*operation does not apply|error in \w+ for path|testing value |Unexpected kind|json: cannot unmarshal)`)
	// rbacDenial matches the authorizer's refusal.
	rbacDenial = regexp.MustCompile(`User ".*" cannot \w+ (?:resource|path) `)
)

// refusal reads the API server's refusal to let a probe start.
func (r *Round) refusal(status metav1.Status, permission string) Attempt {
	if rejection, ok := r.noteRejection(status, nil); ok {
		return Attempt{Symptom: ClientError, Text: fmt.Sprintf("the failing webhook %q rejects probes", rejection.webhook)}
	}
	if deniedByRBAC(status) {
		return Attempt{Symptom: Denied, Text: permission}
	}
	if status.Code == http.StatusTooManyRequests && !denial.MatchString(status.Message) {
		return throttled
	}
	return otherFailure("", status)
}

// isTransient reports whether an error is one that a later try may not meet.
func isTransient(status metav1.Status) bool {
	if denial.MatchString(status.Message) || missedPatch.MatchString(status.Message) {
		return false
	}
	switch status.Code {
	case http.StatusUnauthorized, http.StatusNotFound, http.StatusConflict, http.StatusTooManyRequests:
		return true
	}
	return status.Code >= http.StatusInternalServerError
}

// otherFailure is an error of the API server's that is not about the backend.
func otherFailure(prefix string, status metav1.Status) Attempt {
	if isTransient(status) {
		return Attempt{Symptom: ClientError, Text: prefix + text.Clip(status.Message)}
	}
	return Attempt{Symptom: Inconclusive, Text: prefix + text.Clip(status.Message)}
}

// deniedByRBAC tells a missing permission from a webhook's denial, which may use the same code and words.
func deniedByRBAC(status metav1.Status) bool {
	return status.Code == http.StatusForbidden && rbacDenial.MatchString(status.Message) && !denial.MatchString(status.Message)
}
