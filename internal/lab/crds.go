package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// GatewayCRDs returns CRDs of a channel, standard or experimental, as the Gateway API's module ships them.
func GatewayCRDs(ctx context.Context, channel string, plurals ...string) (crds []*apiextensionsv1.CustomResourceDefinition, _ error) {
	module, err := output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api"))
	if err != nil {
		return nil, err
	}
	for _, plural := range plurals {
		text, err := os.ReadFile(filepath.Join(module, "config", "crd", channel, "gateway.networking.k8s.io_"+plural+".yaml"))
		if err != nil {
			return nil, err
		}
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := yaml.Unmarshal(text, crd); err != nil {
			return nil, err
		}
		crds = append(crds, crd)
	}
	return crds, nil
}

// InstallCRDs returns when discovery lists each CRD's first version.
func (l *Lab) InstallCRDs(ctx context.Context, crds ...*apiextensionsv1.CustomResourceDefinition) error {
	var group errgroup.Group
	for _, crd := range crds {
		if !l.Since(31) {
			for _, version := range crd.Spec.Versions {
				dropValidationRules(version.Schema.OpenAPIV3Schema)
			}
		}
		group.Go(func() error {
			if err := l.Create(ctx, crd); err != nil {
				return err
			}
			return Eventually(ctx, func(context.Context) error {
				served, err := l.Client.Discovery().ServerResourcesForGroupVersion(crd.Spec.Group + "/" + crd.Spec.Versions[0].Name)
				if err == nil && !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == crd.Spec.Names.Plural }) {
					return fmt.Errorf("%s is not served yet", crd.Name)
				}
				return err
			})
		})
	}
	return group.Wait()
}

// dropValidationRules is for an API server that lacks the CEL functions which today's CRDs use.
func dropValidationRules(schema *apiextensionsv1.JSONSchemaProps) {
	schema.XValidations = nil
	for name, property := range schema.Properties {
		dropValidationRules(&property)
		schema.Properties[name] = property
	}
	if schema.Items != nil {
		dropValidationRules(schema.Items.Schema)
	}
}

// wakeFinalizer changes a CRD whose clean-up has failed, as it does while its storage starts.
// A busy API server retries on a stale copy, meets a conflict, and then waits for a change.
func (l *Lab) wakeFinalizer(ctx context.Context, name string) error {
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if err := l.Get(ctx, crd); err != nil {
		return err
	}
	if terminating := apihelpers.FindCRDCondition(crd, apiextensionsv1.Terminating); terminating == nil || terminating.Reason != "InstanceDeletionFailed" {
		return nil
	}
	return l.Patch(ctx, crd, map[string]metav1.ObjectMeta{"metadata": {Annotations: map[string]string{"example.com/failed-at": crd.ResourceVersion}}})
}

// SchemalessCRD returns a namespaced kind that accepts any fields, to stand for a third party's. Its status is written with the rest.
func SchemalessCRD(group, version, kind string) *apiextensionsv1.CustomResourceDefinition {
	plural := strings.ToLower(kind) + "s"
	anyFields := &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Scope: apiextensionsv1.NamespaceScoped,
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: version, Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: anyFields},
			}},
		},
	}
}
