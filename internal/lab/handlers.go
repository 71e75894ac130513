package lab

import (
	"encoding/json"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

var paths = map[Kind]string{Validating: "/validate", Mutating: "/mutate", Conversion: "/convert"}

// admitted is a warning in every admission answer. The API server passes it on
// only from an answer that it accepted, which tells a call from a silent skip.
const admitted = "admitted in the lab"

// Handler answers as a working backend of every kind does, and 404 elsewhere.
func (a *App) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+paths[Validating], Admit(nil))
	mux.Handle("POST "+paths[Mutating], Admit(func(review *admissionv1.AdmissionReview) {
		review.Response.Patch, review.Response.PatchType = []byte("[]"), new(admissionv1.PatchTypeJSONPatch)
	}))
	mux.Handle("POST "+paths[Conversion], Convert(nil))
	mux.HandleFunc("GET /apis/"+a.Domain()+"/v1", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, metav1.APIResourceList{
			TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
			GroupVersion: a.Domain() + "/v1",
			APIResources: []metav1.APIResource{{Name: "readings", SingularName: "reading", Kind: "Reading", Verbs: []string{"get"}}},
		})
	})
	if a.Kind == Ingress {
		mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { reply(w, a.Name) })
	}
	return mux
}

// Admit allows every request, in the review version that it was asked in.
// edit, if not nil, may change the review before it is sent back.
func Admit(edit func(*admissionv1.AdmissionReview)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
			http.Error(w, "not an AdmissionReview", http.StatusBadRequest)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, Warnings: []string{admitted}}
		if edit != nil {
			edit(&review)
		}
		review.Request = nil
		reply(w, review)
	})
}

// Convert converts objects by changing their apiVersion. edit, if not nil, may
// change the review before it is sent back.
func Convert(edit func(*apiextensionsv1.ConversionReview)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review apiextensionsv1.ConversionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
			http.Error(w, "not a ConversionReview", http.StatusBadRequest)
			return
		}
		review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
		for _, sent := range review.Request.Objects {
			object := &unstructured.Unstructured{}
			if err := object.UnmarshalJSON(sent.Raw); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			object.SetAPIVersion(review.Request.DesiredAPIVersion)
			review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: object})
		}
		if edit != nil {
			edit(&review)
		}
		review.Request = nil
		reply(w, review)
	})
}

func reply(w http.ResponseWriter, body any) {
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	_ = json.NewEncoder(w).Encode(body) // fails only when the caller has gone
}
