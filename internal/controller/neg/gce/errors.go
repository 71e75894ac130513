package gce

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"github.com/kubeplumb/plumb/internal/text"
)

// Cause is the kind of a failure.
type Cause string

// The causes. After Unknown, a change may or may not have been made.
const (
	NoError   Cause = ""
	Unknown   Cause = "unknown"
	NotFound  Cause = "not_found"
	Exists    Cause = "already_exists"
	InUse     Cause = "in_use"
	Invalid   Cause = "invalid"
	Quota     Cause = "quota"
	Denied    Cause = "denied"
	Throttled Cause = "rate_limited"
	// Partial is a list that lacks a scope, from which absence proves nothing.
	Partial Cause = "partial"
	// Skipped is a call that its caller no longer wanted when the rate limiter admitted it.
	Skipped Cause = "skipped"
)

// Error is a failed call or operation.
type Error struct {
	Cause   Cause
	message string
}

func (e *Error) Error() string { return e.message }

var errSkipped = &Error{Skipped, "no longer wanted"}

// CauseOf returns the cause of an error from a Client, and NoError for nil.
func CauseOf(err error) Cause {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Cause
	}
	if err == nil {
		return NoError
	}
	return Unknown
}

func fromCall(err error) error {
	answer, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return err
	}
	var reasons []string
	for _, item := range answer.Errors {
		reasons = append(reasons, item.Reason)
	}
	return newError(answer.Code, reasons, answer.Message)
}

// fromOperation reads a finished operation, which need not have succeeded.
func fromOperation(op *compute.Operation) error {
	if op.Error == nil && op.HttpErrorStatusCode < http.StatusBadRequest {
		return nil
	}
	var codes, messages []string
	if op.Error != nil {
		for _, item := range op.Error.Errors {
			codes, messages = append(codes, item.Code), append(messages, item.Message)
		}
	}
	return newError(int(op.HttpErrorStatusCode), codes, strings.Join(messages, "; "))
}

// byReason is keyed without case or underscores: calls say rateLimitExceeded, operations RATE_LIMIT_EXCEEDED.
var byReason = map[string]Cause{
	"ratelimitexceeded":                 Throttled,
	"userratelimitexceeded":             Throttled,
	"resourceoperationrateexceeded":     Throttled,
	"concurrentoperationsquotaexceeded": Throttled,
	"resourcenotready":                  Unknown,
	"resourceinusebyanotherresource":    InUse,
	"quotaexceeded":                     Quota,
	"resourcenotfound":                  NotFound,
	"resourcealreadyexists":             Exists,
	"invalidfieldvalue":                 Invalid,
}

var byStatus = map[int]Cause{
	http.StatusBadRequest:      Invalid,
	http.StatusUnauthorized:    Denied,
	http.StatusForbidden:       Denied,
	http.StatusNotFound:        NotFound,
	http.StatusConflict:        Exists,
	http.StatusTooManyRequests: Throttled,
}

func newError(status int, reasons []string, message string) *Error {
	cause, known := byStatus[status]
	if !known {
		cause = Unknown
	}
	for _, reason := range reasons {
		if exact, known := byReason[strings.ToLower(strings.ReplaceAll(reason, "_", ""))]; known {
			cause = exact
		}
	}
	return &Error{cause, text.Printable(text.Clip(fmt.Sprintf("%d %s: %s", status, strings.Join(reasons, ", "), message)))}
}
