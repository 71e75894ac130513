package traefik

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
)

// TLSStore has the fields that plumb reads of Traefik's kind of that name.
//
// +kubebuilder:object:root=true
type TLSStore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec TLSStoreSpec `json:"spec"`
}

// TLSStoreSpec names certificates that Traefik serves although no Ingress does.
//
// +kubebuilder:object:generate=true
type TLSStoreSpec struct {
	DefaultCertificate Certificate   `json:"defaultCertificate"`
	Certificates       []Certificate `json:"certificates"`
}

// Certificate names a Secret beside the store.
type Certificate struct {
	SecretName string `json:"secretName"`
}

// TLSStores keeps the names of each store's Secrets.
var TLSStores = state.Define(typeOf(Group, "TLSStore", func() resource.Object { return &TLSStore{} }), secretsOf)

func secretsOf(store *TLSStore) *[]types.NamespacedName {
	var names []types.NamespacedName
	for _, certificate := range append([]Certificate{store.Spec.DefaultCertificate}, store.Spec.Certificates...) {
		if certificate.SecretName != "" {
			names = append(names, types.NamespacedName{Namespace: store.Namespace, Name: certificate.SecretName})
		}
	}
	return &names
}

// DefaultSecrets returns the Secrets of the store named default, which is the only one that Traefik uses.
func DefaultSecrets(view *state.View) (names []types.NamespacedName) {
	scope := resource.Scope{Name: "default"}
	_ = view.Require(TLSStores.Type, scope, state.Required)
	for _, ofStore := range TLSStores.Held(view, scope) {
		names = append(names, *ofStore...)
	}
	return names
}
