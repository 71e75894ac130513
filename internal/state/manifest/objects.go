package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/negspec"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/yamldoc"
)

type typeMeta struct{ apiVersion, kind string }

// object is a document that has a kind.
type object struct {
	yamldoc.Value
	typeMeta
	types.NamespacedName
	// unplaced is set when the namespace is a guess.
	unplaced bool
	file     string
}

// kinds maps each kind that the trace reads to how it joins a release.
type kinds map[schema.GroupKind]kind

type kind struct {
	namespaced, refers bool
	add                func(*batch, object) error
}

func knownKinds() kinds {
	known := kinds{}
	for groupKind, stored := range state.Types() {
		known[groupKind] = kind{namespaced: stored.Namespaced, add: func(b *batch, o object) error { return addOther(b, o, stored) }}
	}
	for _, referring := range refs.Kinds() {
		add := func(b *batch, o object) error { return addReferrer(b, o, referring) }
		known[schema.GroupKind{Group: referring.Group, Kind: referring.Kind}] = kind{referring.Namespaced, true, add}
	}
	known[schema.GroupKind{Group: "extensions", Kind: "Ingress"}] = known[schema.GroupKind{Group: refs.Ingresses.Group, Kind: "Ingress"}]
	for name, add := range map[string]func(*batch, object) error{
		"Service": addService, "Endpoints": addEndpoints, "Certificate.cert-manager.io": addCertificate,
	} {
		known[schema.ParseGroupKind(name)] = kind{namespaced: true, add: add}
	}
	for _, name := range workloadKinds {
		known[schema.ParseGroupKind(name)] = kind{namespaced: true, add: addWorkload}
	}
	return known
}

// add takes one document. Implied is the type of a typed list's items, which may leave theirs out.
func (r *reader) add(b *batch, document yamldoc.Value, implied typeMeta) error {
	meta := typeMeta{cmp.Or(document.Get("apiVersion").Text(), implied.apiVersion), cmp.Or(document.Get("kind").Text(), implied.kind)}
	items := document
	if itemKind, isList := strings.CutSuffix(meta.kind, "List"); isList && document.Get("items").Exists() {
		items, meta, implied = document.Get("items"), typeMeta{}, typeMeta{meta.apiVersion, itemKind}
	}
	for _, item := range items.Items() {
		if err := r.add(b, item, implied); err != nil {
			return err
		}
	}
	metadata := document.Get("metadata")
	line, _ := document.Position()
	switch {
	case (meta.apiVersion == "") != (meta.kind == "") && metadata.Get("name").Exists():
		return &yamldoc.Error{Line: line, Message: "the object needs both an apiVersion and a kind"}
	case meta.apiVersion == "" || meta.kind == "":
		return nil
	}
	if err := oneObject(document); err != nil {
		return err
	}
	b.objects++
	groupKind := schema.FromAPIVersionAndKind(meta.apiVersion, meta.kind).GroupKind()
	known, read := r.kinds[groupKind]
	if meant := r.kinds.miscased(groupKind); meant != "" {
		return &yamldoc.Error{Line: line, Message: fmt.Sprintf("the kind %q is spelt %s", meta.kind, meant)}
	}
	if !read || r.ReferrersOnly && !known.refers {
		return nil
	}

	o := object{Value: document, typeMeta: meta, file: b.file}
	o.Name = strings.Clone(cmp.Or(metadata.Get("name").Text(), metadata.Get("generateName").Text()))
	if written := metadata.Get("namespace").Text(); known.namespaced {
		if written == "null" || written == "~" {
			written = ""
		}
		o.Namespace, o.unplaced = cmp.Or(strings.Clone(written), r.Namespace), written == "" && r.Guessed
	}
	if o.Name == "" {
		return &yamldoc.Error{Line: line, Message: "the " + meta.kind + " has no metadata.name"}
	}
	if err := o.rendered("", o.Namespace, o.Name); err != nil {
		return err
	}
	if metadata.Get("name").Exists() {
		b.defined = append(b.defined, definition{identity{strings.Clone(meta.kind), o.NamespacedName}, line})
	}
	return known.add(b, o)
}

// oneObject refuses what cat makes of files that do not start with ---. The last object would hide all the others.
func oneObject(document yamldoc.Value) error {
	kinds := 0
	for key := range document.Fields() {
		if key.Text() != "kind" {
			continue
		}
		if kinds++; kinds > 1 {
			line, _ := key.Position()
			return &yamldoc.Error{Line: line, Message: "a second kind in one document; is a --- missing?"}
		}
	}
	return nil
}

func (k kinds) miscased(written schema.GroupKind) string {
	if _, exact := k[written]; exact {
		return ""
	}
	for known := range k {
		if known.Group == written.Group && strings.EqualFold(known.Kind, written.Kind) {
			return known.Kind
		}
	}
	return ""
}

// rendered refuses a name that is still a placeholder, which would only be reported as missing.
func (o object) rendered(field string, names ...string) error {
	for _, name := range names {
		if strings.Contains(name, "{{") || strings.Contains(name, "$") {
			line, _ := at(o.Value, field).Position()
			return &yamldoc.Error{Line: line, Message: fmt.Sprintf("the value %q is an unrendered template; render it first", text.Clip(name))}
		}
	}
	return nil
}

func decode[T resource.Object](o object, fresh func() T) (T, error) {
	decoded, err := yamldoc.Decode(o.Value, fresh)
	decoded.SetNamespace(o.Namespace)
	decoded.SetName(o.Name)
	return decoded, err
}

func addReferrer(b *batch, o object, kind *refs.Kind) error {
	var decoded resource.Object
	var err error
	legacy := kind == refs.Ingresses && strings.HasSuffix(o.apiVersion, "/v1beta1")
	if legacy {
		decoded, err = decodeLegacyIngress(o)
		b.notes = append(b.notes, text.Printable("Ingresses in "+o.apiVersion+" were read as networking.k8s.io/v1. Current clusters refuse them: Kubernetes 1.22 removed that version."))
	} else {
		decoded, err = decode(o, kind.New)
	}
	if err != nil {
		return err
	}
	referrer := kind.Referrer(decoded)
	referrer.Source = o.source()
	for _, ref := range referrer.References {
		written := ref.Field
		if legacy && written == "spec.defaultBackend" {
			written = "spec.backend"
		}
		if err := o.rendered(written, ref.Service.Namespace, ref.Service.Name); err != nil {
			return err
		}
		where := place(ref.Field, at(o.Value, written))
		if ref.Opaque == refs.NoBackend {
			return &yamldoc.Error{Line: where.Line, Message: written + " names no backend: v1 takes service.name, and v1beta1 serviceName"}
		}
		referrer.Source.Places = append(referrer.Source.Places, where)
	}
	for key, value := range o.Get("spec").Fields() {
		field := "spec." + key.Text()
		referrer.Source.Places = append(referrer.Source.Places, place(field, key))
		for i, item := range value.Items() {
			referrer.Source.Places = append(referrer.Source.Places, place(field+"["+strconv.Itoa(i)+"]", item))
		}
	}
	b.Referrers = append(b.Referrers, referrer)
	return nil
}

func (o object) source() *refs.Source {
	return &refs.Source{File: o.file, Unplaced: o.unplaced, Places: []refs.Place{place("", o.Value)}}
}

func place(field string, value yamldoc.Value) refs.Place {
	line, column := value.Position()
	return refs.Place{Field: field, Line: line, Column: column}
}

// at follows a field such as spec.rules[0].http as far as it is written, and returns its key or item.
func at(document yamldoc.Value, field string) yamldoc.Value {
	found, inside := document, document
	for step := range strings.FieldsFuncSeq(field, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		var next yamldoc.Value
		for key, value := range inside.Fields() {
			if key.Text() == step {
				found, next = key, value
			}
		}
		if index, err := strconv.Atoi(step); err == nil {
			if next = inside.Item(index); next.Exists() {
				found = next
			}
		}
		inside = next
	}
	return found
}

func addOther(b *batch, o object, kind *resource.Type) error {
	decoded, err := decode(o, kind.New)
	if secret, ok := decoded.(*corev1.Secret); ok {
		applySecretDefaults(secret)
	}
	b.Others = append(b.Others, state.Other{Type: kind, Object: decoded})
	return err
}

func addService(b *batch, o object) error {
	decoded, err := decode(o, func() *corev1.Service { return &corev1.Service{} })
	applyServiceDefaults(decoded)
	service := state.NewService(decoded)
	service.Source = o.source()
	if service.NEGs != nil {
		service.NEGs.Source = o.source()
		service.NEGs.Source.Places = append(service.NEGs.Source.Places, place(refs.NEGField, o.Get("metadata").Get("annotations").Get(negspec.Annotation)))
	}
	b.Services = append(b.Services, state.Planned[*state.Service]{NamespacedName: o.NamespacedName, Object: service})
	return cmp.Or(err, o.rendered("spec.selector", slices.Collect(maps.Values(service.Selector))...))
}

func addCertificate(b *batch, o object) error {
	type certificate struct {
		metav1.PartialObjectMetadata
		Spec struct {
			SecretName string   `json:"secretName"`
			DNSNames   []string `json:"dnsNames"`
			IsCA       bool     `json:"isCA"`
		} `json:"spec"`
	}
	decoded, err := decode(o, func() *certificate { return &certificate{} })
	b.Certificates = append(b.Certificates, state.Planned[*state.Certificate]{NamespacedName: o.NamespacedName, Object: &state.Certificate{
		Name: o.Name, SecretName: decoded.Spec.SecretName, DNSNames: decoded.Spec.DNSNames, IsCA: decoded.Spec.IsCA,
	}})
	return err
}
