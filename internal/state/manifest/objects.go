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
	// locate finds where a person wrote one of the object's fields.
	locate Locator
	// source collects the object's places and unknown values.
	source *refs.Source
	// into is the release that the object joins.
	into *state.Release
}

// kindTable maps each kind that the trace reads to how it joins a release.
type kindTable map[schema.GroupKind]kind

type kind struct {
	namespaced bool
	// isReferrer is set for a kind that names Services.
	isReferrer bool
	add        func(*batch, object) error
	// stored is the kind's type in a store. It is nil for a kind that a store does not hold.
	stored *resource.Type
}

func knownKinds(referring trace.Kinds) kindTable {
	known, stored := kindTable{}, referring.Schema()
	for groupKind, other := range stored.Types() {
		add := func(b *batch, o object) error { return addOther(b, o, other) }
		known[groupKind] = kind{namespaced: other.Namespaced, add: add, stored: other}
	}
	for _, k := range referring.Watchable() {
		known[k.GroupKind()] = kind{k.Namespaced, true, func(b *batch, o object) error { return addReferrer(b, o, k) }, k.Type}
		for _, apiVersion := range ptr.Deref(k.Files.Legacy, trace.LegacyVersions{}).APIVersions {
			if legacy := schema.FromAPIVersionAndKind(apiVersion, k.Kind).GroupKind(); legacy != k.GroupKind() {
				known[legacy] = kind{namespaced: k.Namespaced, isReferrer: true, add: known[k.GroupKind()].add}
			}
		}
	}
	for name, add := range map[string]func(*batch, object) error{
		"Service":                     func(_ *batch, o object) error { return addService(o, referring, stored) },
		"Endpoints":                   addEndpoints,
		"Certificate.cert-manager.io": addCertificate,
		"SealedSecret.bitnami.com":    addSealedSecret,
	} {
		known.setNamespaced(name, add)
	}
	for _, name := range workloadKinds {
		known.setNamespaced(name, addWorkload)
	}
	return known
}

func (k kindTable) setNamespaced(name string, add func(*batch, object) error) {
	groupKind := schema.ParseGroupKind(name)
	k[groupKind] = kind{namespaced: true, add: add, stored: k[groupKind].stored}
}

// add takes one document. Implied is the type of a typed list's items, which may leave theirs out.
func (p *Parser) add(b *batch, document yamldoc.Value, implied typeMeta) error {
	meta := typeMeta{cmp.Or(document.Get("apiVersion").Text(), implied.apiVersion), cmp.Or(document.Get("kind").Text(), implied.kind)}
	items := document
	if meta.apiVersion == "v1" && document.Get("items").Exists() && !strings.HasSuffix(strings.ToLower(meta.kind), "list") {
		return errorAt(document, "the document has items, so its kind should be List")
	}
	if document.Get("items").Exists() && strings.HasSuffix(strings.ToLower(meta.kind), "list") {
		itemKind, isList := strings.CutSuffix(meta.kind, "List")
		if !isList && meta.apiVersion != "" {
			return errorAt(document, "the kind %q is spelt %sList", meta.kind, meta.kind[:len(meta.kind)-len("List")])
		}
		if itemKind != "" && meta.apiVersion != "" {
			// A typed list is an API server's answer, even when it is empty.
			b.Objects++
		}
		items, meta, implied = document.Get("items"), typeMeta{}, typeMeta{meta.apiVersion, itemKind}
	}
	for _, item := range items.Items() {
		if err := p.add(b, item, implied); err != nil {
			return err
		}
	}
	if document.Item(0).Exists() {
		return nil
	}
	if meta.apiVersion != "" && meta.kind != "" {
		return p.addObject(b, object{Value: document, typeMeta: meta})
	}
	if meta != (typeMeta{}) && document.Get("metadata").Get("name").Exists() {
		return errorAt(document, "the object needs both an apiVersion and a kind")
	}
	return nil
}

func errorAt(value yamldoc.Value, format string, args ...any) *yamldoc.Error {
	line, _ := value.Position()
	return &yamldoc.Error{Line: line, Message: fmt.Sprintf(format, args...)}
}

func (p *Parser) addObject(b *batch, o object) error {
	if err := oneObject(o.Value); err != nil {
		return err
	}
	b.Objects++
	groupKind := schema.FromAPIVersionAndKind(o.apiVersion, o.kind).GroupKind()
	if meant := p.kinds.miscased(groupKind); meant != "" {
		return errorAt(o.Value, "the kind %q is spelt %s", o.kind, meant)
	}
	known, isKnown := p.kinds[groupKind]
	if p.ReferrersOnly && !known.isReferrer {
		return nil
	}
	metadata := o.Get("metadata")
	o.Name = strings.Clone(cmp.Or(metadata.Get("name").Text(), metadata.Get("generateName").Text()))
	if known.namespaced || !isKnown {
		written := metadata.Get("namespace").Text()
		if written == "null" || written == "~" {
			written = ""
		}
		o.Namespace, o.guessedNamespace = cmp.Or(strings.Clone(written), p.Namespace), written == "" && p.Guessed
	}
	if !isKnown {
		b.Creators = append(b.Creators, creators(o, groupKind)...)
		return nil
	}
	return p.addKnown(b, o, known)
}

// addKnown adds an object of a kind that the trace reads to the batch.
func (p *Parser) addKnown(b *batch, o object, known kind) error {
	if o.Name == "" {
		return errorAt(o.Value, "the %s has no metadata.name", o.kind)
	}
	if err := o.rendered("", o.Namespace, o.Name); err != nil {
		return err
	}
	if p.ReferrersOnly && variable.MatchString(o.String()) {
		return errorAt(o.Value, "the name %q has an unexpanded variable; expand it first", text.Clip(o.String()))
	}
	o.locate, o.into = b.locator(o.Value), &b.Release
	o.source = &refs.Source{GuessedNamespace: o.guessedNamespace}
	o.addPlace("", "")
	metadata := o.Get("metadata")
	if metadata.Get("name").Exists() {
		b.Defined = append(b.Defined, Definition{Identity{strings.Clone(o.kind), o.NamespacedName}, o.source})
	}
	if p.Statuses && known.stored != nil && metadata.Get("uid").Text() != "" {
		o.into = &b.exported
		b.addDumped(o, known.stored)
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
			return errorAt(key, "a second kind in one document; is a --- missing?")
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

// rendered refuses a name that is still a template, which would only be reported as missing.
func (o object) rendered(field string, names ...string) error {
	for _, name := range names {
		if strings.Contains(name, "{{") {
			err := errorAt(At(o.Value, field), "the value %q is an unrendered template; render it first", text.Clip(name))
			err.Template = true
			return err
		}
	}
	return nil
}

// decode leaves out, and records, each unknown value that does not fit its field, such as a variable in place of a number.
func decode[T resource.Object](o object, fresh func() T) (T, error) {
	decoded, err := yamldoc.DecodeSkipping(o.Value, fresh, o.noteIfUnknown)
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
	b.Notes = append(b.Notes, text.Printable(legacy.Note(o.apiVersion)))
	old, err := decode(o, legacy.New)
	return legacy.Convert(old), legacy.RenamedFields, err
}

func addReferrer(b *batch, o object, kind *trace.Kind) error {
	decoded, renamed, err := decodeReferrer(b, o, kind)
	if err != nil {
		return err
	}
	referrer := kind.Referrer(decoded)
	referrer.Source = o.source
	o.addAnnotationPlaces(kind)
	o.findUnknown("spec", "webhooks")
	o.noteIfUnknown("metadata.annotations", referrer.Injector)
	for _, ref := range referrer.References {
		written := cmp.Or(renamed[ref.Field], ref.Field)
		if err := o.rendered(written, ref.Service.Namespace, ref.Service.Name); err != nil {
			return err
		}
		o.noteUnknownPort(written, PortOf(ref))
		if ref.Invalid && o.source.UnknownIn(written) == "" {
			return errorAt(At(o.Value, written), "%s %s", written, ref.Opaque)
		}
		o.addPlace(ref.Field, written)
	}
	for key, value := range o.Get("spec").Fields() {
		field := "spec." + key.Text()
		o.addPlace(field, field)
		for i := range value.Items() {
			item := field + "[" + strconv.Itoa(i) + "]"
			o.addPlace(item, item)
		}
	}
	o.into.Referrers = append(o.into.Referrers, referrer)
	return nil
}

func addOther(b *batch, o object, kind *resource.Type) error {
	decoded, err := decode(o, kind.New)
	if secret, ok := decoded.(*corev1.Secret); ok {
		o.findUnknown("stringData")
		if why := o.source.UnknownIn("data.tls.crt", "stringData.tls.crt"); why != "" {
			return addUnknownSecret(o, why)
		}
		applySecretDefaults(secret)
	} else {
		b.noteUnknownSupport(o)
	}
	o.into.Others = append(o.into.Others, state.Other{Type: kind, Object: decoded})
	return err
}

func addSealedSecret(_ *batch, o object) error {
	return addUnknownSecret(o, "Secret "+o.String()+" is encrypted, as a SealedSecret.")
}

func addUnknownSecret(o object, why string) error {
	o.into.UnknownSecrets = append(o.into.UnknownSecrets, state.Named[string]{NamespacedName: o.NamespacedName, Object: why})
	return nil
}

func addService(o object, referring trace.Kinds, stored state.Schema) error {
	decoded, err := decode(o, func() *corev1.Service { return &corev1.Service{} })
	applyServiceDefaults(decoded)
	service := stored.NewService(decoded)
	service.Source = o.source
	o.addPlace(ServicePorts, ServicePorts)
	o.addPlace(ServiceSelector, ServiceSelector)
	o.findUnknown("spec")
	for _, referrer := range service.Referrers {
		referrer.Source = o.source
		o.addAnnotationPlaces(referring.Of(referrer))
	}
	o.into.Services = append(o.into.Services, state.Named[*state.Service]{NamespacedName: o.NamespacedName, Object: service})
	return cmp.Or(err, o.rendered(ServiceSelector, slices.Collect(maps.Values(service.Selector))...))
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
	b.noteUnknownSupport(o)
	kept := &state.Certificate{Name: o.Name, SecretName: decoded.Spec.SecretName, DNSNames: decoded.Spec.DNSNames, IsCA: decoded.Spec.IsCA}
	o.into.Certificates = append(o.into.Certificates, state.Named[*state.Certificate]{NamespacedName: o.NamespacedName, Object: kept})
	return err
}
