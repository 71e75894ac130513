package kube

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	serializerjson "k8s.io/apimachinery/pkg/runtime/serializer/json"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"

	"github.com/kubeplumb/plumb/internal/resource"
)

// -rapid.seed overrides this.
func init() { _ = flag.Set("rapid.seed", "1") }

// pods skips spec.volumes and spec.containers.args.
var pods = &resource.Type{
	GroupVersionResource: corev1.SchemeGroupVersion.WithResource("pods"), Kind: "Pod",
	New: func() resource.Object { return &corev1.Pod{} }, Skip: resource.Fields{2: {1: nil, 2: {4: nil}}},
}

var podLists = rapid.Custom(func(t *rapid.T) *corev1.PodList {
	// These sizes lie on both sides of where a length takes one more byte.
	word := rapid.Map(rapid.SampledFrom([]int{0, 1, 60, 127, 128}), func(n int) string { return strings.Repeat("x", n) })
	list := &corev1.PodList{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"},
		ListMeta: metav1.ListMeta{ResourceVersion: word.Draw(t, "version"), Continue: word.Draw(t, "continue")},
	}
	for range rapid.IntRange(0, 3).Draw(t, "pods") {
		pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Name: word.Draw(t, "name"), ManagedFields: []metav1.ManagedFieldsEntry{{Manager: word.Draw(t, "manager")}},
		}}
		for range rapid.IntRange(0, 2).Draw(t, "containers") {
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: word.Draw(t, "volume")})
			container := corev1.Container{Image: word.Draw(t, "image"), Args: rapid.SliceOfN(word, 0, 2).Draw(t, "args")}
			pod.Spec.Containers = append(pod.Spec.Containers, container)
		}
		list.Items = append(list.Items, pod)
	}
	return list
})

func encode(t interface{ Fatal(...any) }, list *corev1.PodList) []byte {
	var encoded bytes.Buffer
	if err := protobuf.NewSerializer(nil, nil).Encode(list, &encoded); err != nil {
		t.Fatal(err)
	}
	return encoded.Bytes()
}

func decode(body io.Reader) (*corev1.PodList, error) {
	list := &corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}}
	meta, err := decodeList(body, pods, func(pod resource.Object) error {
		list.Items = append(list.Items, *pod.(*corev1.Pod))
		return nil
	})
	list.ListMeta = meta
	return list, err
}

func TestDecodeListDropsTheSkippedFieldsAndNoOthers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		list := podLists.Draw(t, "list")
		got, err := decode(iotest.HalfReader(bytes.NewReader(encode(t, list))))
		want := list.DeepCopy()
		for i := range want.Items {
			pod := &want.Items[i]
			pod.ManagedFields, pod.Spec.Volumes = nil, nil
			for j := range pod.Spec.Containers {
				pod.Spec.Containers[j].Args = nil
			}
		}
		if err != nil || !equality.Semantic.DeepEqual(got, want) {
			t.Fatalf("got %v (%v)\nwant %v", got, err, want)
		}
	})
}

// The envelope ends with an empty contentEncoding and contentType, after the whole list.
const trailer = "\x1a\x00\x22\x00"

func TestEveryCutInAListIsAnError(t *testing.T) {
	for seed := range 8 {
		list := podLists.Example(seed)
		asProtobuf, found := bytes.CutSuffix(encode(t, list), []byte(trailer))
		asJSON, err := json.Marshal(list)
		if !found || err != nil {
			t.Fatalf("trailer found: %t, error: %v", found, err)
		}
		for _, whole := range [][]byte{asProtobuf, asJSON} {
			if got, err := decode(bytes.NewReader(whole)); err != nil || len(got.Items) != len(list.Items) {
				t.Fatalf("the whole reply gave %d of %d items (%v)", len(got.Items), len(list.Items), err)
			}
			for size := range len(whole) {
				if _, err := decode(bytes.NewReader(whole[:size])); err == nil {
					t.Fatalf("%d of %d bytes passed for a list: %q", size, len(whole), whole[:size])
				}
			}
		}
	}
}

func TestOtherDocumentsAreNotAnEmptyList(t *testing.T) {
	for _, body := range []string{"<html>Sign in</html>", `{"kind":"Status"}`, `{"items":[]}`, "null", "k8s\x00\x08\x01"} {
		if _, err := decode(strings.NewReader(body)); err == nil {
			t.Errorf("%q passed for a list", body)
		}
	}
}

func TestAListOfAnotherKindIsRejected(t *testing.T) {
	other := encode(t, &corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceList"}})
	if _, err := decode(bytes.NewReader(other)); !errors.Is(err, errNotAList) {
		t.Error(err)
	}
}

// The API server encodes a list as it sends it, and on a failure goes on with a Status.
func TestAStatusAfterAnyPartOfAListIsAnError(t *testing.T) {
	failure := apierrors.NewInternalError(errors.New("encoding failed")).Status()
	failure.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	list := &corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, Items: make([]corev1.Pod, 3)}
	jsonEncoder := serializerjson.NewSerializerWithOptions(nil, nil, nil, serializerjson.SerializerOptions{})
	for _, encoder := range []runtime.Encoder{protobuf.NewSerializer(nil, nil), jsonEncoder} {
		whole, status := runtime.EncodeOrDie(encoder, list), runtime.EncodeOrDie(encoder, &failure)
		for size := range len(whole) - len(trailer) {
			if got, err := decode(strings.NewReader(whole[:size] + status)); err == nil && len(got.Items) < len(list.Items) {
				t.Fatalf("%q passed for a list of %d", whole[:size]+status, len(got.Items))
			}
		}
	}
}

// A JSON list that decodes must hold what encoding/json finds in it.
func FuzzDecodeJSONList(f *testing.F) {
	f.Add(`{"kind":"PodList","metadata":{"continue":"a"},"items":[{"metadata":{"name":"a"}},{}],"other":[1]}`)
	f.Add(`{"items":null,"kind":"PodList"}`)
	f.Fuzz(func(t *testing.T, body string) {
		got, err := decode(strings.NewReader(body))
		if err != nil || strings.HasPrefix(body, protobufMagic) {
			return
		}
		var want corev1.PodList
		var raw json.RawMessage
		if err := json.NewDecoder(strings.NewReader(body)).Decode(&raw); err != nil {
			t.Fatalf("passed for a list, and is not JSON: %v", err)
		}
		// A key that is given twice has no one meaning.
		if strings.Count(body, `"items"`) == 1 && utiljson.Unmarshal(raw, &want) == nil && len(got.Items) != len(want.Items) {
			t.Errorf("%d items, want %d", len(got.Items), len(want.Items))
		}
	})
}

// Whatever decodes must decode to the same after the API server's encoder has written it.
func FuzzDecodeList(f *testing.F) {
	for seed := range 4 {
		f.Add(encode(f, podLists.Example(seed)))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		first, err := decode(bytes.NewReader(body))
		if err != nil || !bytes.HasPrefix(body, []byte(protobufMagic)) {
			return
		}
		if second, err := decode(bytes.NewReader(encode(t, first))); err != nil || !equality.Semantic.DeepEqual(first, second) {
			t.Errorf("first %v\nthen %v (%v)", first, second, err)
		}
	})
}
