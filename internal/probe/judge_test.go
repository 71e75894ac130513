package probe

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	admissionv1 "k8s.io/api/admission/v1"
	admissionv1beta1 "k8s.io/api/admission/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/request"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/refs"
)

const uid types.UID = "the-uid"

var sent = &sample.Review{UID: uid, Object: []byte(`{"metadata":{"name":"a"},"spec":{"ports":[80]}}`)}

// reviewCodec is the one that the API server's webhook client decodes with.
var reviewCodec = func() runtime.Codec {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(admissionv1beta1.AddToScheme(scheme), admissionv1.AddToScheme(scheme)))
	return serializer.NewCodecFactory(scheme).LegacyCodec(admissionv1beta1.SchemeGroupVersion, admissionv1.SchemeGroupVersion)
}()

// apiServerAccepts is the API server's own check of a reply. It comes before any patch is read.
func apiServerAccepts(body []byte, hook *refs.Admission) bool {
	var review runtime.Object = &admissionv1.AdmissionReview{}
	if hook.ReviewVersion == "v1beta1" {
		review = &admissionv1beta1.AdmissionReview{}
	}
	if _, _, err := reviewCodec.Decode(body, nil, review); err != nil {
		return false
	}
	_, err := request.VerifyAdmissionResponse(uid, hook.Mutating, review)
	return err == nil
}

var hooks = []*refs.Admission{
	{ReviewVersion: "v1"}, {ReviewVersion: "v1", Mutating: true}, {ReviewVersion: "v1beta1"}, {ReviewVersion: "v1beta1", Mutating: true},
}

func everyResponse() []*admissionv1.AdmissionResponse {
	responses := []*admissionv1.AdmissionResponse{nil}
	for _, repeated := range []types.UID{uid, "", "other"} {
		for _, patch := range []string{"", "[]"} {
			for _, patchType := range []*admissionv1.PatchType{nil, new(admissionv1.PatchTypeJSONPatch)} {
				allowed := admissionv1.AdmissionResponse{UID: repeated, Allowed: true, Patch: []byte(patch), PatchType: patchType}
				denied := allowed
				denied.Allowed, denied.Result = false, &metav1.Status{Message: "no"}
				responses = append(responses, &allowed, &denied)
			}
		}
	}
	return responses
}

func TestAdmissionRepliesAreJudgedAsTheAPIServerDoes(t *testing.T) {
	for _, envelope := range []metav1.TypeMeta{
		{}, {Kind: "AdmissionReview"}, {Kind: "Review"}, {APIVersion: "v1", Kind: "AdmissionReview"},
		{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}, {APIVersion: "admission.k8s.io/v1beta1", Kind: "AdmissionReview"},
	} {
		for _, response := range everyResponse() {
			body, _ := json.Marshal(admissionv1.AdmissionReview{TypeMeta: envelope, Response: response})
			for _, hook := range hooks {
				if got, want := judgeAdmission(body, hook, sent), apiServerAccepts(body, hook); (got.Symptom == Worked) != want {
					t.Errorf("%s, mutating %t: %s gave %+v; the API server accepts it: %t", hook.ReviewVersion, hook.Mutating, body, got, want)
				}
			}
		}
	}
}

func FuzzNoReplyWorksThatTheAPIServerRejects(f *testing.F) {
	const envelope = `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":`
	for _, response := range []string{
		`{"uid":"the-uid","allowed":true}}`, `{"UID":"the-uid"}}`, `null}`,
		`{"uid":"the-uid","allowed":true,"patch":"W10=","patchType":"JSONPatch"}}`,
		`{"uid":"the-uid","allowed":false,"patch":"W10=","patchType":""}}`,
	} {
		f.Add([]byte(envelope + response))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, hook := range hooks {
			if judgeAdmission(body, hook, sent).Symptom == Worked && !apiServerAccepts(body, hook) {
				t.Errorf("%s, mutating %t: %q passed", hook.ReviewVersion, hook.Mutating, body)
			}
		}
	})
}

func TestPatches(t *testing.T) {
	for patch, want := range map[string]Symptom{
		`[]`: Worked,
		`[{"op":"add","path":"/spec/ports/-","value":443}]`:      Worked,
		`[{"op":"add","path":"/metadata/labels/a","value":"b"}]`: Errored,
		`[{"op":"append","path":"/spec"}]`:                       Errored,
		`{"spec":{}}`:                                            Malformed,
		`[{"op":"replace","path":""}]`:                           Malformed,
		`[` + strings.Repeat(`{"op":"copy","from":"/spec/ports","path":"/spec/ports/-"},`, 64) + `{"op":"test"}]`: Worked,
	} {
		if got := judgePatch([]byte(patch), sent.Object); got.Symptom != want {
			t.Errorf("%.80s: got %+v, want symptom %d", patch, got, want)
		}
	}
}

func TestOnlyAnErrorThatMayPassHoldsAWait(t *testing.T) {
	const denied = `admission webhook "other.example.com" denied the request: `
	for _, c := range []struct {
		code    int32
		message string
		want    Symptom
	}{
		{500, "Internal error occurred: etcdserver: leader changed", ClientError},
		{500, denied + "panic: runtime error [recovered]", Inconclusive},
		{404, denied + `teams "plumb-probe" not found`, Inconclusive},
		{500, `Internal error occurred: add operation does not apply: doc is missing path: "/metadata/labels/a": missing value`, Inconclusive},
		{403, denied + "you cannot do that here", Inconclusive},
		{403, `pods "a" is forbidden: User "jo" cannot create resource "pods/proxy" in API group "" in the namespace "b"`, Denied},
	} {
		if got := new(Round).refusal(metav1.Status{Code: c.code, Message: c.message}, "create pods/proxy"); got.Symptom != c.want {
			t.Errorf("%s: got symptom %d, want %d", c.message, got.Symptom, c.want)
		}
	}
}

func TestOnlySomeStatusesMeanBusy(t *testing.T) {
	for code, want := range map[int]bool{404: false, 429: true, 500: false, 502: true, 503: true, 504: true} {
		if got := judgeReply(&kube.Reply{Code: code}, nil); got.Status != code || got.Busy() != want {
			t.Errorf("%d: got %+v, busy: %t", code, got, got.Busy())
		}
	}
	if quoted := Classify("failed to call webhook: 503 accounts are locked"); quoted.Busy() {
		t.Errorf("a number in a backend's message counts as its status: %+v", quoted)
	}
}

func TestConversionReplies(t *testing.T) {
	conversion := &refs.Conversion{
		GroupResource: schema.GroupResource{Group: "example.com"}, Kind: "Widget",
		ReviewVersion: "v1", Storage: "v1", Other: "v2", Served: []string{"v1", "v2"},
	}
	const (
		success   = `"uid":"the-uid","result":{"status":"Success"},"convertedObjects":`
		converted = `{"apiVersion":"example.com/v2","kind":"Widget",` +
			`"metadata":{"name":"plumb-probe","uid":"00000000-0000-4000-8000-000000000000"}}`
	)
	for response, want := range map[string]Symptom{
		success + `[` + converted + `]`:                   Worked,
		success + `[]`:                                    Malformed,
		success + `[null]`:                                Malformed,
		success + `[` + converted + `,` + converted + `]`: Malformed,
		success + `[{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"plumb-probe"}}]`: Malformed,
		`"result":{"status":"Success"},"convertedObjects":[` + converted + `]`:                          Malformed,
		`"uid":"the-uid","convertedObjects":[` + converted + `]`:                                        Malformed,
		`"uid":"the-uid","result":{"status":"Failure"}`:                                                 Errored,
	} {
		body := `{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","response":{` + response + `}}`
		if got := judgeConversion([]byte(body), conversion, uid); got.Symptom != want {
			t.Errorf("%s: got %+v, want symptom %d", response, got, want)
		}
	}
}

func TestDiscoveryReplies(t *testing.T) {
	const list = `{"kind":"APIResourceList"}`
	for _, c := range []struct {
		reply kube.Reply
		want  Symptom
	}{
		{kube.Reply{Code: 200, Body: []byte(list)}, Worked},
		{kube.Reply{Code: 403}, Worked},
		{kube.Reply{Code: 200, Body: []byte(list), Cut: true, Endless: true}, Unfinished},
		{kube.Reply{Code: 200, Body: []byte(list[:12]), Cut: true}, Worked},
		{kube.Reply{Code: 200, Body: []byte("<html>"), Cut: true}, Malformed},
		{kube.Reply{Code: 200, Body: []byte(`{"kind":"Status"}`)}, Malformed},
		{kube.Reply{Code: 200}, Malformed},
		{kube.Reply{Code: 302, Body: []byte(list)}, Errored},
		{kube.Reply{Code: 404}, NotFound},
	} {
		if got := judgeOwnDiscovery(&c.reply); got.Symptom != c.want {
			t.Errorf("%d %s: got %+v, want symptom %d", c.reply.Code, c.reply.Body, got, c.want)
		}
	}
}

// The words in this URL are signs of other symptoms.
const posted = `failed to call webhook: Post "https://timeout.closed.svc:443/EOF?timeout=10s": `

var callErrors = map[string]Symptom{
	posted + "dial tcp 10.96.0.9:443: connect: connection refused":                   Refused,
	posted + "dial tcp 10.96.0.9:443: i/o timeout":                                   Unreachable,
	proxyErrorPrefix + "net/http: cannot rewind body after connection loss":          Dropped,
	posted + "proxyconnect tcp: dial tcp 10.0.0.1:3128: connect: connection refused": Unreachable,
	posted + "Forbidden":                                                                      Unreachable,
	posted + "context deadline exceeded":                                                      TimedOut,
	posted + "EOF":                                                                            Dropped,
	posted + "No agent available":                                                             NoAgent,
	posted + "Address is not allowed":                                                         AddressRejected,
	posted + `no endpoints available for service "timeout"`:                                   NoEndpoints,
	posted + `endpoints "hook" not found`:                                                     NoEndpoints,
	`cannot find endpoints for service/api in "shop"`:                                         NoEndpoints,
	posted + `service "hook" not found`:                                                       NoService,
	posted + `service "timeout" not found`:                                                    NoService,
	posted + "http: server gave HTTP response to HTTPS client":                                NotTLS,
	posted + "remote error: tls: certificate required":                                        ClientCertificate,
	posted + "remote error: tls: handshake failure":                                           HandshakeFailed,
	posted + "tls: failed to verify certificate: x509: certificate is valid for a, not b":     NameMismatch,
	posted + "x509: certificate signed by unknown authority":                                  Untrusted,
	posted + "x509: certificate has expired or is not yet valid: current time A is after B":   Expired,
	posted + "x509: certificate has expired or is not yet valid: current time A is before B":  NotYetValid,
	posted + "x509: certificate specifies an incompatible key usage":                          InvalidCertificate,
	proxyErrorPrefix + "dial tcp 10.244.0.9:8443: connect: connection refused":                Refused,
	"failed to call webhook: the server could not find the requested resource":                NotFound,
	`failed to call webhook: an error on the server ("db: connection refused") has prevented`: Errored,
	"timed out waiting for https://10.96.0.9:443/apis/example.com/v1":                         TimedOut,
	"failed to call webhook: timed out waiting for the condition":                             Errored,
	"spec.timeout: not a duration":                                                            Errored,
	"received invalid webhook response: webhook response was absent":                          Malformed,
}

func TestClassify(t *testing.T) {
	for message, want := range callErrors {
		if got := Classify(message); got.Symptom != want {
			t.Errorf("%s: got symptom %d, want %d", message, got.Symptom, want)
		}
	}
}

func FuzzAnErrorIsAlwaysAShortFailure(f *testing.F) {
	for message := range callErrors {
		f.Add(message)
	}
	f.Fuzz(func(t *testing.T, message string) {
		if got := Classify(message); !got.Symptom.Conclusive() || got.Symptom == Worked || utf8.RuneCountInString(got.Text) > 301 {
			t.Errorf("%q gave %+v", message, got)
		}
	})
}
