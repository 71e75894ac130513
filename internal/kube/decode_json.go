package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/resource"
)

// jsonStream is a decoder that holds at most maxObject, however long the stream.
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

// each calls member for as long as the next object or array has more. It takes null as empty.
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

// decodeJSONList serves custom resources, and a proxy in front of the API server that does not pass protobuf on.
func decodeJSONList(body io.Reader, kind *resource.Type, add func(resource.Object) error) (meta metav1.ListMeta, _ error) {
	stream, listKind := newJSONStream(body), ""
	err := stream.each('{', func() error {
		switch key, err := stream.Token(); {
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
	var syntax *json.SyntaxError
	switch {
	case errors.As(err, &syntax) && stream.decoded > 0:
		return meta, fmt.Errorf("%w: %w", errMalformed, err)
	case syntax != nil, err == nil && listKind != kind.Kind+"List":
		return meta, errNotAList
	}
	return meta, unexpected(err)
}
