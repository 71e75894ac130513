package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/resource"
)

// jsonStream is a decoder that buffers at most maxObject bytes, however long the stream is.
type jsonStream struct {
	*json.Decoder
	source io.Reader
	read   int64
	// decoded is where the last value ended. Spaces after it count towards the next.
	decoded int64
}

func newJSONStream(source io.Reader) *jsonStream {
	s := &jsonStream{source: source}
	s.Decoder = json.NewDecoder(s)
	return s
}

// Read feeds the decoder.
func (s *jsonStream) Read(p []byte) (int, error) {
	if s.read-s.decoded > maxObject {
		return 0, errTooLarge
	}
	n, err := s.source.Read(p)
	s.read += int64(n)
	return n, err
}

func (s *jsonStream) Decode(into any) error {
	err := s.Decoder.Decode(into)
	s.decoded = s.InputOffset()
	return err
}

// each calls member for each member of the next object or array. It treats null as empty.
func (s *jsonStream) each(opening json.Delim, member func() error) error {
	token, err := s.Token()
	if err != nil || token == nil {
		return err
	}
	if token != opening {
		return errNotAList
	}
	for s.More() {
		if err := member(); err != nil {
			return err
		}
	}
	_, err = s.Token()
	return err
}

// decodeJSONList is for custom resources, and for proxies in front of the API server that do not forward protobuf.
func decodeJSONList(body io.Reader, kind *resource.Type, add func(resource.Object) error) (meta metav1.ListMeta, _ error) {
	stream, listKind := newJSONStream(body), ""
	err := stream.each('{', func() error {
		key, err := stream.Token()
		switch {
		case err != nil:
			return err
		case key == "kind":
			return stream.Decode(&listKind)
		case key == "metadata":
			return stream.Decode(&meta)
		case key != "items":
			return stream.Decode(&json.RawMessage{})
		}
		return stream.each('[', func() error {
			object := kind.New()
			if err := stream.Decode(object); err != nil {
				return err
			}
			return add(object)
		})
	})
	_, badSyntax := errors.AsType[*json.SyntaxError](err)
	switch {
	case badSyntax && stream.decoded > 0:
		return meta, fmt.Errorf("%w: %w", errMalformed, err)
	case badSyntax:
		return meta, errNotAList
	case err == nil && listKind != kind.Kind+"List":
		return meta, errNotAList
	}
	return meta, truncatedIfEOF(err)
}
