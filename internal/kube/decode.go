package kube

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/resource"
)

// A protobuf reply is this magic and a runtime.Unknown, whose raw field is the list.
const (
	protobufMagic = "k8s\x00"

	envelopeRaw  = 2
	listMetadata = 1
	listItems    = 2

	objectMetadata        = 1
	metadataManagedFields = 17
)

// maxObject is far above what etcd stores.
const maxObject = 64 << 20

var errMalformed = errors.New("the reply is not a well-formed list")

// decodeList decodes one object at a time. client-go's decoder holds the whole
// reply and every object at once, which a cluster's CRDs alone can make gigabytes.
func decodeList(body io.Reader, kind *resource.Type, add func(resource.Object)) (metav1.ListMeta, error) {
	stream := bufio.NewReaderSize(body, 64<<10)
	magic, err := stream.Peek(len(protobufMagic))
	if err != nil {
		return metav1.ListMeta{}, unexpected(err)
	}
	if string(magic) != protobufMagic {
		return decodeJSONList(stream, kind, add)
	}
	_, _ = stream.Discard(len(magic))
	for {
		field, size, _, err := readHeader(stream)
		if err != nil {
			return metav1.ListMeta{}, err
		}
		if field == envelopeRaw {
			meta, err := decodeItems(stream, size, kind, add)
			if err == nil {
				// Reading to the end checks a compressed reply's checksum, and frees the connection.
				_, err = io.Copy(io.Discard, io.LimitReader(stream, maxObject))
			}
			return meta, err
		}
		if _, err := stream.Discard(size); err != nil {
			return metav1.ListMeta{}, unexpected(err)
		}
	}
}

type protobufMessage interface{ Unmarshal([]byte) error }

func decodeItems(stream *bufio.Reader, remaining int, kind *resource.Type, add func(resource.Object)) (meta metav1.ListMeta, _ error) {
	skip := resource.Fields{objectMetadata: {metadataManagedFields: nil}}
	maps.Copy(skip, kind.Skip)
	var raw, kept []byte
	for remaining > 0 {
		field, size, headerSize, err := readHeader(stream)
		if err != nil {
			return meta, err
		}
		if remaining -= headerSize + size; remaining < 0 || size > maxObject {
			return meta, errMalformed
		}
		raw = slices.Grow(raw[:0], size)[:size]
		if _, err := io.ReadFull(stream, raw); err != nil {
			return meta, unexpected(err)
		}
		switch field {
		case listMetadata:
			err = meta.Unmarshal(raw)
		case listItems:
			object := kind.New()
			if kept, err = appendWithout(kept[:0], raw, skip); err == nil {
				err = object.(protobufMessage).Unmarshal(kept)
			}
			if err == nil {
				add(object)
			}
		}
		if err != nil {
			return meta, fmt.Errorf("%w: %w", errMalformed, err)
		}
	}
	return meta, nil
}

// readHeader reads the tag and length of a field. Lists and their envelope have only fields with a length.
func readHeader(stream *bufio.Reader) (field protowire.Number, size, headerSize int, _ error) {
	tag, err := binary.ReadUvarint(stream)
	if err != nil {
		return 0, 0, 0, unexpected(err)
	}
	length, err := binary.ReadUvarint(stream)
	if err != nil {
		return 0, 0, 0, unexpected(err)
	}
	field, wireType := protowire.DecodeTag(tag)
	if wireType != protowire.BytesType || length > 1<<40 {
		return 0, 0, 0, errMalformed
	}
	return field, int(length), protowire.SizeVarint(tag) + protowire.SizeVarint(length), nil
}

// appendWithout appends message to out, less the fields in skip.
func appendWithout(out, message []byte, skip resource.Fields) ([]byte, error) {
	for len(message) > 0 {
		field, wireType, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		switch inner, named := skip[field]; {
		case !named || wireType != protowire.BytesType:
			out = append(out, message[:size]...)
		case inner != nil:
			_, _, tagSize := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tagSize:])
			out = append(out, message[:tagSize]...)
			start := len(out)
			var err error
			if out, err = appendWithout(out, value, inner); err != nil {
				return nil, err
			}
			var length [binary.MaxVarintLen64]byte
			out = slices.Insert(out, start, protowire.AppendVarint(length[:0], uint64(len(out)-start))...)
		}
		message = message[size:]
	}
	return out, nil
}

// decodeJSONList serves custom resources, and a proxy in front of the API server that does not pass protobuf on.
func decodeJSONList(stream io.Reader, kind *resource.Type, add func(resource.Object)) (meta metav1.ListMeta, _ error) {
	decoder, listKind := json.NewDecoder(stream), ""
	err := decodeEach(decoder, '{', func() error {
		switch key, err := decoder.Token(); {
		case err != nil:
			return err
		case key == "kind":
			return decoder.Decode(&listKind)
		case key == "metadata":
			return decoder.Decode(&meta)
		case key != "items":
			return decoder.Decode(&json.RawMessage{})
		}
		return decodeEach(decoder, '[', func() error {
			object := kind.New()
			err := decoder.Decode(object)
			if err == nil {
				add(object)
			}
			return err
		})
	})
	if err != nil {
		return meta, fmt.Errorf("%w: %w", errMalformed, unexpected(err))
	}
	if listKind != kind.Kind+"List" {
		return meta, errMalformed
	}
	return meta, nil
}

// decodeEach calls member for as long as the next object or array has more. It takes null as empty.
func decodeEach(decoder *json.Decoder, opening json.Delim, member func() error) error {
	token, err := decoder.Token()
	if err != nil || token == nil {
		return err
	}
	if token != opening {
		return fmt.Errorf("%v is missing", opening)
	}
	for decoder.More() {
		if err := member(); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the reply was cut short: %w", io.ErrUnexpectedEOF)
	}
	return err
}
