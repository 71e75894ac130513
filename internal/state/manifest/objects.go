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
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
	"github.com/kubeplumb/plumb/internal/yamldoc"
)

type typeMeta struct{ apiVersion, kind string }

// object is a document that has a kind.
type object struct {
	yamldoc.Value
	typeMeta
	types.NamespacedName
	// guessedNamespace is set when neither the file nor the user gave a namespace.
	guessedNamespace bool
	file             string
}

// kindTable maps each kind that the trace reads to how it joins a release.
type kindTable map[schema.GroupKind]kind

type kind struct {
	namespaced bool
	// isReferrer is set for a kind that names Services.
	isReferrer bool
	add        func(*batch, object) error
}

func knownKinds(referring trace.Kinds) kindTable {
	known, stored := kindTable{}, referring.Schema()
	for groupKind, other := range stored.Types() {
		known[groupKind] = kind{namespaced: other.Namespaced, add: func(b *batch, o object) error { return addOther(b, o, other) }}
	}
	for _, k := range referring.Watchable() {
		known[k.GroupKind()] = kind{k.Namespaced, true, func(b *batch, o object) error { return addReferrer(b, o, k) }}
		for _, apiVersion := range ptr.Deref(k.Files.Legacy, trace.LegacyVersions{}).APIVersions {
			known[schema.FromAPIVersionAndKind(apiVersion, k.Kind).GroupKind()] = known[k.GroupKind()]
		}
	}
	for name, add := range map[string]func(*batch, object) error{
		"Service":                     func(b *batch, o object) error { return addService(b, o, referring, stored) },
		"Endpoints":                   addEndpoints,
		"Certificate.cert-manager.io": addCertificate,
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
	line, _ := document.Position()
	if meta.apiVersion == "" || meta.kind == "" {
		if meta != (typeMeta{}) && document.Get("metadata").Get("name").Exists() {
			return &yamldoc.Error{Line: line, Message: "the object needs both an apiVersion and a kind"}
		}
		return nil
	}
	if err := oneObject(document); err != nil {
		return err
	}
	b.objects++
	groupKind := schema.FromAPIVersionAndKind(meta.apiVersion, meta.kind).GroupKind()
	if meant := r.kinds.miscased(groupKind); meant != "" {
		return &yamldoc.Error{Line: line, Message: fmt.Sprintf("the kind %q is spelt %s", meta.kind, meant)}
	}
	known, isKnown := r.kinds[groupKind]
	if !isKnown || (r.ReferrersOnly && !known.isReferrer) {
		return nil
	}
	return r.addKnown(b, object{Value: document, typeMeta: meta, file: b.file}, known)
}

// addKnown reads an object's name and namespace, and adds it to the batch.
func (r *reader) addKnown(b *batch, o object, known kind) error {
	metadata := o.Get("metadata")
	line, _ := o.Position()
	o.Name = strings.Clone(cmp.Or(metadata.Get("name").Text(), metadata.Get("generateName").Text()))
	if known.namespaced {
		written := metadata.Get("namespace").Text()
		if written == "null" || written == "~" {
			written = ""
		}
		o.Namespace, o.guessedNamespace = cmp.Or(strings.Clone(written), r.Namespace), written == "" && r.Guessed
	}
	if o.Name == "" {
		return &yamldoc.Error{Line: line, Message: "the " + o.kind + " has no metadata.name"}
	}
	if err := o.rendered("", o.Namespace, o.Name); err != nil {
		return err
	}
	if metadata.Get("name").Exists() {
		b.defined = append(b.defined, definition{identity{strings.Clone(o.kind), o.NamespacedName}, line})
	}
	return known.add(b, o)
}

// oneObject refuses what cat makes of files that do not start with ---. The last object would hide all the others.
func oneObject(document yamldoc.Value) error {
	count := 0
	for key := range document.Fields() {
		if key.Text() != "kind" {
			continue
		}
		count++
		if count > 1 {
			line, _ := key.Position()
			return &yamldoc.Error{Line: line, Message: "a second kind in one document; is a --- missing?"}
		}
	}
	return nil
}

func (k kindTable) miscased(written schema.GroupKind) string {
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

// decodeReferrer converts an object of an older API version. It also returns the fields that have other names there.
func decodeReferrer(b *batch, o object, kind *trace.Kind) (_ resource.Object, renamed map[string]string, _ error) {
	legacy := kind.Files.Legacy
	if legacy == nil || !slices.Contains(legacy.APIVersions, o.apiVersion) {
		decoded, err := decode(o, kind.New)
		return decoded, nil, err
	}
	b.notes = append(b.notes, text.Printable(legacy.Note(o.apiVersion)))
	old, err := decode(o, legacy.New)
	return legacy.Convert(old), legacy.RenamedFields, err
}

func addReferrer(b *batch, o object, kind *trace.Kind) error {
	decoded, renamed, err := decodeReferrer(b, o, kind)
	if err != nil {
		return err
	}
	referrer := kind.Referrer(decoded)
	referrer.Source = o.referrerSource(kind)
	for _, ref := range referrer.References {
		written := cmp.Or(renamed[ref.Field], ref.Field)
		if err := o.rendered(written, ref.Service.Namespace, ref.Service.Name); err != nil {
			return err
		}
		where := place(ref.Field, at(o.Value, written))
		if ref.Invalid {
			return &yamldoc.Error{Line: where.Line, Message: written + " " + ref.Opaque}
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
	return &refs.Source{File: o.file, GuessedNamespace: o.guessedNamespace, Places: []refs.Place{place("", o.Value)}}
}

// referrerSource also has the places of the annotations that the kind's results may point at.
func (o object) referrerSource(kind *trace.Kind) *refs.Source {
	source := o.source()
	for _, key := range kind.Files.Annotations {
		if value := o.Get("metadata").Get("annotations").Get(key); value.Exists() {
			source.Places = append(source.Places, place("metadata.annotations["+key+"]", value))
		}
	}
	return source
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

func addService(b *batch, o object, referring trace.Kinds, stored state.Schema) error {
	decoded, err := decode(o, func() *corev1.Service { return &corev1.Service{} })
	applyServiceDefaults(decoded)
	service := stored.NewService(decoded)
	service.Source = o.source()
	for _, referrer := range service.Referrers {
		referrer.Source = o.referrerSource(referring.Of(referrer))
	}
	b.Services = append(b.Services, state.Named[*state.Service]{NamespacedName: o.NamespacedName, Object: service})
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
	b.Certificates = append(b.Certificates, state.Named[*state.Certificate]{NamespacedName: o.NamespacedName, Object: &state.Certificate{
		Name: o.Name, SecretName: decoded.Spec.SecretName, DNSNames: decoded.Spec.DNSNames, IsCA: decoded.Spec.IsCA,
	}})
	return err
}
