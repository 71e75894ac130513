package probe

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
)

// judgeReply reads a backend's reply as the API server's client does, and leaves the body to judgeBody.
func judgeReply(reply *kube.Reply, judgeBody func([]byte) Attempt) Attempt {
	switch {
	case reply.Code == http.StatusNotFound:
		return Attempt{Symptom: NotFound, Text: "404 Not Found", Status: reply.Code}
	case reply.Code < http.StatusOK || reply.Code > http.StatusPartialContent:
		status, _ := reply.Status()
		message := fmt.Sprintf("%d %s %.120s", reply.Code, http.StatusText(reply.Code), status.Message)
		return Attempt{Symptom: Errored, Text: text.Clip(message), Status: reply.Code}
	case reply.Endless:
		return Attempt{Symptom: Unfinished, Text: "the reply goes on and on"}
	case reply.Cut && startsAnObject(reply.Body):
		return Attempt{Symptom: Inconclusive, Text: "the reply is too long to check"}
	case len(reply.Body) == 0:
		return malformed("the reply is empty")
	}
	return judgeBody(reply.Body)
}

// startsAnObject reports whether a JSON object may begin with these bytes.
func startsAnObject(start []byte) bool {
	err := json.NewDecoder(bytes.NewReader(start)).Decode(&json.RawMessage{})
	return (err == nil || errors.Is(err, io.ErrUnexpectedEOF)) && bytes.HasPrefix(bytes.TrimSpace(start), []byte("{"))
}

func malformed(format string, args ...any) Attempt {
	return Attempt{Symptom: Malformed, Text: text.Clip(fmt.Sprintf(format, args...))}
}

// judgeOwnDiscovery reads a replica's reply to plumb's own discovery request.
// It takes a refusal as a good answer, since plumb lacks the aggregator's certificate.
func judgeOwnDiscovery(reply *kube.Reply) Attempt {
	if reply.Code == http.StatusUnauthorized || reply.Code == http.StatusForbidden {
		return Attempt{Symptom: Worked}
	}
	return judgeDiscovery(reply)
}

// judgeDiscovery reads a reply to a discovery request. It goes by the start of a long document, since those are usual.
func judgeDiscovery(reply *kube.Reply) Attempt {
	attempt := judgeReply(reply, judgeResourceList)
	if attempt.Symptom == Inconclusive {
		return Attempt{Symptom: Worked}
	}
	return attempt
}

func judgeResourceList(body []byte) Attempt {
	var list *metav1.APIResourceList
	err := json.Unmarshal(body, &list)
	if err != nil || list == nil || !slices.Contains([]string{"", "APIResourceList"}, list.Kind) {
		return malformed("the reply is not an APIResourceList")
	}
	return Attempt{Symptom: Worked}
}

// envelope is what ties a review's reply to its request.
type envelope struct {
	metav1.TypeMeta
	uid types.UID
}

// envelopeOf takes a review's type as the API server's decoder does, which looks for it first under keys in any case.
// With v1, the exact keys must say the same.
func envelopeOf(body []byte, exact metav1.TypeMeta, version string, uid types.UID) envelope {
	var claimed metav1.TypeMeta
	if json.Unmarshal(body, &claimed) != nil {
		return envelope{metav1.TypeMeta{Kind: "not a string"}, uid}
	}
	if version != "v1beta1" && claimed != exact {
		return envelope{uid: uid}
	}
	return envelope{claimed, uid}
}

// judgeEnvelope checks that a reply has the request's type and uid.
// It is lenient with v1beta1, whose reply may leave out what it likes but may not claim to be something else.
func judgeEnvelope(got envelope, group, version, kind string, uid types.UID) Attempt {
	want := envelope{metav1.TypeMeta{APIVersion: group + "/" + version, Kind: kind}, uid}
	if version == "v1beta1" {
		got.APIVersion, got.Kind, got.uid = cmp.Or(got.APIVersion, want.APIVersion), cmp.Or(got.Kind, kind), uid
	}
	switch {
	case got.uid != uid:
		return malformed("the reply does not repeat the request's uid")
	case got != want:
		return malformed("the reply's apiVersion and kind are %q and %q, not %s and %s", got.APIVersion, got.Kind, want.APIVersion, kind)
	}
	return Attempt{Symptom: Worked}
}

// judgeAdmission reads a reply as the API server does. A denial is a good one.
func judgeAdmission(body []byte, hook *refs.Admission, sent *sample.Review) Attempt {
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
		return Attempt{Symptom: Errored, Text: text.Clip("a refusal without the request's uid: " + response.Result.Message)}
	}
	got := envelopeOf(body, review.TypeMeta, hook.ReviewVersion, response.UID)
	if attempt := judgeEnvelope(got, admissionv1.GroupName, hook.ReviewVersion, "AdmissionReview", sent.UID); attempt.Symptom != Worked {
		return attempt
	}
	if hook.ReviewVersion == "v1" {
		if attempt := judgePatchFields(response, hook.Mutating); attempt.Symptom != Worked {
			return attempt
		}
	}
	if hook.Mutating && response.Allowed && len(response.Patch) > 0 {
		return judgePatch(response.Patch, sent.Object)
	}
	return Attempt{Symptom: Worked}
}

// judgePatchFields applies v1's rules for the fields patch and patchType.
func judgePatchFields(response *admissionv1.AdmissionResponse, mutating bool) Attempt {
	hasPatch, hasType := len(response.Patch) > 0, response.PatchType != nil
	if !hasPatch && !hasType {
		return Attempt{Symptom: Worked}
	}
	if !mutating {
		return malformed("a validating webhook may not reply with a patch")
	}
	patchType := ptr.Deref(response.PatchType, "")
	// The patch of a denial is not applied, so its type may be any.
	unsupported := response.Allowed && patchType != admissionv1.PatchTypeJSONPatch
	if !hasPatch || patchType == "" || unsupported {
		return malformed("the reply must have both a patch and patchType JSONPatch, or neither")
	}
	return Attempt{Symptom: Worked}
}

// maxOperations bounds the patches that are applied, whose cost can grow with the square of their length.
const maxOperations = 1000

// judgePatch applies a patch to the review's object. One that misses fails the request under either failurePolicy.
func judgePatch(encoded, object []byte) (attempt Attempt) {
	patch, err := jsonpatch.DecodePatch(encoded)
	// Each copy can double the object.
	copies := slices.ContainsFunc(patch, func(o jsonpatch.Operation) bool { return o.Kind() == "copy" })
	switch {
	case err != nil:
		return malformed("the reply's patch is not a JSON patch")
	case len(patch) > 0 && object == nil:
		return malformed("the reply to a delete may not have a patch")
	case len(patch) == 0 || len(patch) > maxOperations || copies:
		return Attempt{Symptom: Worked}
	}
	defer func() {
		// The library panics on some operations with null values.
		if recover() != nil {
			attempt = malformed("the reply's patch cannot be applied")
		}
	}()
	if _, err := patch.Apply(object); err != nil {
		return Attempt{Symptom: Errored, Text: text.Clip("a patch that misses the object: " + err.Error())}
	}
	return Attempt{Symptom: Worked}
}

// judgeConversion reads a reply to sample.ConversionReview as the API server does.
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
		return Attempt{Symptom: Errored, Text: text.Clip("a failed conversion: " + response.Result.Message)}
	}
	version := conversion.ReviewVersion
	got := envelopeOf(body, review.TypeMeta, version, response.UID)
	if attempt := judgeEnvelope(got, apiextensionsv1.GroupName, version, "ConversionReview", uid); attempt.Symptom != Worked {
		return attempt
	}
	if response.Result.Status != metav1.StatusSuccess {
		return malformed("the reply's result.status is not Success")
	}
	if len(response.ConvertedObjects) != 1 {
		return malformed("the reply has %d objects for the one that was sent", len(response.ConvertedObjects))
	}
	var converted metav1.PartialObjectMetadata
	want := sample.Converted(conversion)
	err := json.Unmarshal(response.ConvertedObjects[0].Raw, &converted)
	sameObject := converted.TypeMeta == want.TypeMeta && converted.Name == want.Name && converted.Namespace == want.Namespace
	if err != nil || !sameObject {
		return malformed("the converted object is not the one that was sent, in version %s", want.APIVersion)
	}
	if converted.UID != want.UID {
		return malformed("the converted object does not keep its uid")
	}
	return Attempt{Symptom: Worked}
}
