package kube

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeplumb/plumb/internal/resource"
)

// A protobuf reply is this magic and a runtime.Unknown, whose raw field is the list.
const (
	protobufMagic = "k8s\x00"

	envelopeType = 1
	envelopeRaw  = 2
	listMetadata = 1
	listItems    = 2

	objectMetadata        = 1
	metadataManagedFields = 17
)

// maxObject is the size limit of one object. It is far above what etcd stores.
const maxObject = 16 << 20

var (
	errNotAList = errors.New("the reply is not the list that was asked for")
	// errMalformed is also returned when the API server fails after it has sent 200, and appends a Status to the body.
	errMalformed = errors.New("the reply is not well-formed")
	errTooLarge  = fmt.Errorf("the reply holds an object of more than %d MiB", maxObject>>20)
)

// decodeList decodes one object at a time. client-go's decoder holds the whole
// reply and every object at once, which can take gigabytes for a cluster's CRDs alone.
func decodeList(body io.Reader, kind *resource.Type, add func(resource.Object) error) (metav1.ListMeta, error) {
	stream := bufio.NewReaderSize(body, 16<<10)
	magic, err := stream.Peek(len(protobufMagic))
	if err != nil {
		return metav1.ListMeta{}, truncatedIfEOF(err)
	}
	if string(magic) != protobufMagic {
		return decodeJSONList(stream, kind, add)
	}
	_, _ = stream.Discard(len(magic))
	field, size, _, err := readHeader(stream)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	raw, err := readValue(stream, size, nil)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	var listType runtime.TypeMeta
	if field != envelopeType || listType.Unmarshal(raw) != nil || listType.Kind != kind.Kind+"List" {
		return metav1.ListMeta{}, errNotAList
	}
	field, size, _, err = readHeader(stream)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	if field != envelopeRaw {
		return metav1.ListMeta{}, errMalformed
	}
	meta, err := decodeItems(stream, size, kind, add)
	if err == nil {
		// Reading to the end checks a compressed reply's checksum, and frees the connection.
		_, err = io.Copy(io.Discard, io.LimitReader(stream, maxObject))
	}
	return meta, err
}

type protobufMessage interface{ Unmarshal([]byte) error }

// decodeItems decodes a protobuf list of size bytes.
func decodeItems(stream *bufio.Reader, size int, kind *resource.Type, add func(resource.Object) error) (meta metav1.ListMeta, _ error) {
	items := newItemDecoder(kind)
	var raw []byte
	for remaining := size; remaining > 0; {
		field, valueSize, headerSize, err := readHeader(stream)
		if err != nil {
			return meta, err
		}
		remaining -= headerSize + valueSize
		if remaining < 0 {
			return meta, errMalformed
		}
		raw, err = readValue(stream, valueSize, raw)
		if err != nil {
			return meta, err
		}
		switch field {
		case listMetadata:
			if err := meta.Unmarshal(raw); err != nil {
				return meta, fmt.Errorf("%w: %w", errMalformed, err)
			}
		case listItems:
			object, err := items.decode(raw)
			if err != nil {
				return meta, fmt.Errorf("%w: %w", errMalformed, err)
			}
			if err := add(object); err != nil {
				return meta, err
			}
		}
	}
	return meta, nil
}

// itemDecoder decodes protobuf objects of one kind, without the fields that plumb never reads.
type itemDecoder struct {
	kind *resource.Type
	skip resource.Fields
	// buffer is reused for each object.
	buffer []byte
}

func newItemDecoder(kind *resource.Type) *itemDecoder {
	skip := resource.Fields{objectMetadata: {metadataManagedFields: nil}}
	maps.Copy(skip, kind.Skip)
	return &itemDecoder{kind: kind, skip: skip}
}

func (d *itemDecoder) decode(raw []byte) (resource.Object, error) {
	var err error
	d.buffer, err = appendWithout(d.buffer[:0], raw, d.skip)
	if err != nil {
		return nil, err
	}
	object := d.kind.New()
	return object, object.(protobufMessage).Unmarshal(d.buffer)
}

// readHeader reads the tag and length of a field. Lists and their envelope have only fields with a length.
func readHeader(stream *bufio.Reader) (field protowire.Number, size, headerSize int, _ error) {
	tag, err := binary.ReadUvarint(stream)
	if err != nil {
		return 0, 0, 0, truncatedIfEOF(err)
	}
	length, err := binary.ReadUvarint(stream)
	if err != nil {
		return 0, 0, 0, truncatedIfEOF(err)
	}
	field, wireType := protowire.DecodeTag(tag)
	if wireType != protowire.BytesType || length > 1<<40 {
		return 0, 0, 0, errMalformed
	}
	return field, int(length), protowire.SizeVarint(tag) + protowire.SizeVarint(length), nil
}

// readValue reads the bytes after a header, into buffer if they fit.
func readValue(stream io.Reader, size int, buffer []byte) ([]byte, error) {
	if size > maxObject {
		return nil, errTooLarge
	}
	buffer = slices.Grow(buffer[:0], size)[:size]
	_, err := io.ReadFull(stream, buffer)
	return buffer, truncatedIfEOF(err)
}

// appendWithout appends message to out, without the fields in skip.
func appendWithout(out, message []byte, skip resource.Fields) ([]byte, error) {
	for len(message) > 0 {
		field, wireType, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		inner, listed := skip[field]
		switch {
		case !listed || wireType != protowire.BytesType:
			out = append(out, message[:size]...)
		case inner != nil:
			_, _, tagSize := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tagSize:])
			out = append(out, message[:tagSize]...)
			start := len(out)
			var err error
			out, err = appendWithout(out, value, inner)
			if err != nil {
				return nil, err
			}
			var length [binary.MaxVarintLen64]byte
			out = slices.Insert(out, start, protowire.AppendVarint(length[:0], uint64(len(out)-start))...)
		}
		message = message[size:]
	}
	return out, nil
}

// truncatedIfEOF turns an early end of the stream into errTruncated.
func truncatedIfEOF(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}
