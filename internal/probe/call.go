package probe

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
)

const (
	// keptReply is far above any review's reply, and small enough to hold for every open probe.
	keptReply = 256 << 10
	// longestDiscovery leaves room for a metrics adapter, which lists each metric as a resource.
	longestDiscovery = 64 << 20
)

// call is a request for a replica, and how its reply is read.
type call struct {
	kube.Request
	judge func(*kube.Reply) Attempt
	// real is set for what the API server would send.
	real bool
}

func (c call) request() kube.Request {
	c.Keep = keptReply
	return c.Request
}

// reachCall only shows that something answers. Its path keeps it out of webhook handlers.
var reachCall = call{
	Request: kube.Request{Method: http.MethodGet, Path: "/healthz"},
	judge:   func(*kube.Reply) Attempt { return Attempt{Symptom: Worked} },
}

// flavour differs between calls whose replies are read differently.
func flavour(c *refs.Call) string {
	switch {
	case c.Admission != nil:
		return fmt.Sprint("admission ", c.Admission.ReviewVersion, c.Admission.Mutating, c.Admission.DryRunSafe)
	case c.Conversion != nil:
		return "conversion " + c.Conversion.ReviewVersion
	default:
		return "discovery"
	}
}

func (r *Round) callFor(ref *refs.Reference) call {
	post := func(body []byte, judge func([]byte) Attempt) call {
		return call{
			Request: kube.Request{Method: http.MethodPost, Path: Path(ref), Query: url.Values{"timeout": {ref.Call.Timeout.String()}}, Body: body},
			judge:   func(reply *kube.Reply) Attempt { return judgeReply(reply, judge) },
			real:    true,
		}
	}
	switch c := ref.Call; {
	case !r.calls(ref):
	case c.Aggregation != nil:
		return call{Request: kube.Request{Method: http.MethodGet, Path: c.Path, Read: longestDiscovery}, judge: judgeOwnDiscovery, real: true}
	case c.Conversion != nil:
		uid, review := sample.ConversionReview(c.Conversion)
		return post(review, func(body []byte) Attempt { return judgeConversion(body, c.Conversion, uid) })
	case c.Admission.DryRunSafe:
		if uid, review, ok := r.samples.AdmissionReview(r.ctx, ref); ok {
			return post(review, func(body []byte) Attempt { return judgeAdmission(body, c.Admission, uid) })
		}
	}
	return reachCall
}

func judgeReply(reply *kube.Reply, judgeBody func([]byte) Attempt) Attempt {
	switch {
	case reply.Code == http.StatusNotFound:
		return Attempt{NotFound, "404 Not Found"}
	case reply.Code < http.StatusOK || reply.Code > http.StatusPartialContent:
		status, _ := reply.Status()
		return Attempt{Errored, text.Clip(fmt.Sprintf("%d %s %.120s", reply.Code, http.StatusText(reply.Code), status.Message))}
	case reply.Endless:
		return Attempt{Unfinished, "the reply goes on and on"}
	case reply.Cut && startsAnObject(reply.Body):
		return Attempt{Inconclusive, "the reply is too long to check"}
	case len(reply.Body) == 0:
		return malformed("the reply is empty")
	}
	return judgeBody(reply.Body)
}

// startsAnObject reports whether more bytes could make start a JSON object.
func startsAnObject(start []byte) bool {
	err := json.NewDecoder(bytes.NewReader(start)).Decode(&json.RawMessage{})
	return errors.Is(err, io.ErrUnexpectedEOF) && bytes.HasPrefix(bytes.TrimSpace(start), []byte("{"))
}

func malformed(format string, args ...any) Attempt {
	return Attempt{Malformed, text.Clip(fmt.Sprintf(format, args...))}
}

// judgeOwnDiscovery takes a refusal as a good answer, since plumb lacks the aggregator's certificate.
func judgeOwnDiscovery(reply *kube.Reply) Attempt {
	if reply.Code == http.StatusUnauthorized || reply.Code == http.StatusForbidden {
		return Attempt{Symptom: Worked}
	}
	return judgeDiscovery(reply)
}

// judgeDiscovery goes by the start of a long document, since those are usual.
func judgeDiscovery(reply *kube.Reply) Attempt {
	attempt := judgeReply(reply, judgeResourceList)
	if attempt.Symptom == Inconclusive {
		return Attempt{Symptom: Worked}
	}
	return attempt
}

func judgeResourceList(body []byte) Attempt {
	var list metav1.APIResourceList
	if err := json.Unmarshal(body, &list); err != nil || list.Kind != "" && list.Kind != "APIResourceList" {
		return malformed("the reply is not an APIResourceList")
	}
	return Attempt{Symptom: Worked}
}

// judgeEnvelope makes the checks that the API server added with v1 of both reviews.
func judgeEnvelope(got, want metav1.TypeMeta, gotUID, wantUID types.UID) (Attempt, bool) {
	switch {
	case gotUID != wantUID:
		return malformed("the reply does not repeat the request's uid"), false
	case got != want:
		return malformed("the reply's apiVersion and kind are %q and %q, not %s and %s", got.APIVersion, got.Kind, want.APIVersion, want.Kind), false
	}
	return Attempt{}, true
}

// judgeAdmission reads a reply as the API server does. A denial is a good one.
func judgeAdmission(body []byte, hook *refs.Admission, uid types.UID) Attempt {
	var review admissionv1.AdmissionReview
	if err := utiljson.Unmarshal(body, &review); err != nil {
		return malformed("the reply is not an AdmissionReview in JSON")
	}
	response := review.Response
	if response == nil {
		return malformed("the reply has no response")
	}
	// A server that cannot read a review has no uid to repeat.
	if !response.Allowed && response.UID == "" && response.Result != nil && hook.ReviewVersion == "v1" {
		return Attempt{Errored, text.Clip("a refusal without the request's uid: " + response.Result.Message)}
	}
	hasPatch, hasType := len(response.Patch) > 0, response.PatchType != nil
	if hook.ReviewVersion == "v1" {
		want := metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"}
		if fault, ok := judgeEnvelope(review.TypeMeta, want, response.UID, uid); !ok {
			return fault
		}
		if !hook.Mutating && (hasPatch || hasType) {
			return malformed("a validating webhook may not reply with a patch")
		}
		if hasPatch != hasType || hasPatch && (*response.PatchType == "" || response.Allowed && *response.PatchType != admissionv1.PatchTypeJSONPatch) {
			return malformed("the reply must have both a patch and patchType JSONPatch, or neither")
		}
	}
	var operations []struct{ Op string }
	if hook.Mutating && hasPatch && response.Allowed && json.Unmarshal(response.Patch, &operations) != nil {
		return malformed("the reply's patch is not a JSON patch")
	}
	return Attempt{Symptom: Worked}
}

func judgeConversion(body []byte, conversion *refs.Conversion, uid types.UID) Attempt {
	var review apiextensionsv1.ConversionReview
	if err := utiljson.Unmarshal(body, &review); err != nil {
		return malformed("the reply is not a ConversionReview in JSON")
	}
	response := review.Response
	if response == nil {
		return malformed("the reply has no response")
	}
	if response.Result.Status == metav1.StatusFailure {
		return Attempt{Errored, text.Clip("a failed conversion: " + response.Result.Message)}
	}
	if conversion.ReviewVersion == "v1" {
		want := metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "ConversionReview"}
		if fault, ok := judgeEnvelope(review.TypeMeta, want, response.UID, uid); !ok {
			return fault
		}
	}
	if response.Result.Status != metav1.StatusSuccess {
		return malformed("the reply's result.status is not Success")
	}
	if len(response.ConvertedObjects) != 1 {
		return malformed("the reply has %d objects for the one that was sent", len(response.ConvertedObjects))
	}
	var converted metav1.PartialObjectMetadata
	want := sample.Converted(conversion)
	if err := json.Unmarshal(response.ConvertedObjects[0].Raw, &converted); err != nil ||
		converted.TypeMeta != want.TypeMeta || converted.Name != want.Name || converted.Namespace != want.Namespace {
		return malformed("the converted object is not the one that was sent, in version %s", want.APIVersion)
	}
	return Attempt{Symptom: Worked}
}
