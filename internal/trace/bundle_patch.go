package trace

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
)

// patchOperation is one step of a JSON patch.
type patchOperation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value string `json:"value"`
}

// setBundleCommand replaces a reference's caBundle, and that of the webhooks beside it that call the same backend.
// The certificates are public, so the command may hold them.
func setBundleCommand(ref *refs.Reference, certificates []*x509.Certificate) string {
	var bundle []byte
	for _, certificate := range certificates {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	patch, _ := json.Marshal(bundlePatch(ref, base64.StdEncoding.EncodeToString(bundle))) // strings always encode
	return text.Kubectl("", "patch", ref.From.Kind.Singular()+"/"+ref.From.Name, "--type=json", "-p", string(patch))
}

func bundlePatch(ref *refs.Reference, encoded string) []patchOperation {
	switch {
	case ref.Call.Aggregation != nil:
		return []patchOperation{{"add", "/spec/caBundle", encoded}}
	case ref.Call.Conversion != nil:
		return []patchOperation{{"add", "/spec/conversion/webhook/clientConfig/caBundle", encoded}}
	}
	var patch []patchOperation
	for i, webhook := range ref.From.References {
		if webhook.Service == ref.Service && webhook.Port == ref.Port && webhook.URL == ref.URL {
			// The test fails the patch if the webhooks have been reordered since the check.
			at := fmt.Sprintf("/webhooks/%d", i)
			patch = append(patch, patchOperation{"test", at + "/name", webhook.Subject}, patchOperation{"add", at + "/clientConfig/caBundle", encoded})
		}
	}
	return patch
}
