package fleet

import (
	"context"
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/kubeplumb/plumb/internal/lab"
)

// LoadCRDs installs CRDs that each have a conversion webhook with no Service, and two versions
// with a large schema, and returns the bytes that one takes in etcd. No version
// is served: a thousand that are would keep the control plane busy for minutes.
func LoadCRDs(ctx context.Context, l *lab.Lab, count int) (size int, _ error) {
	name := func(i int) string { return fmt.Sprintf("crd-%05d", i) }
	app := l.NewApp(name(0), lab.Conversion)
	for i := range app.CRD.Spec.Versions {
		version := &app.CRD.Spec.Versions[i]
		version.Served, version.Schema = false, &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: new(schema(3))}
	}
	app.Sample = nil
	if err := app.CreateReferrer(ctx); err != nil {
		return 0, err
	}
	key := "apiextensions.k8s.io/customresourcedefinitions/" + app.CRD.Name
	original, err := stored(ctx, key)
	if err != nil {
		return 0, err
	}
	if err := multiply(ctx, count, name, key); err != nil {
		return 0, err
	}
	return len(original[0].Value), settle(ctx, func(ctx context.Context) error {
		last := &apiextensionsv1.CustomResourceDefinition{}
		last.Name = strings.Replace(app.CRD.Name, name(0), name(count-1), 1)
		return l.Get(ctx, last)
	})
}

// schema is a tree of documented fields, seven to an object.
func schema(depth int) apiextensionsv1.JSONSchemaProps {
	node := apiextensionsv1.JSONSchemaProps{Type: "string", Description: strings.Repeat("What this field means, at length. ", 5)}
	if depth > 0 {
		node.Type, node.Properties = "object", map[string]apiextensionsv1.JSONSchemaProps{}
		for i := range 7 {
			node.Properties[fmt.Sprintf("field%d", i)] = schema(depth - 1)
		}
	}
	return node
}
