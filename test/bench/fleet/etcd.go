package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/kubeplumb/plumb/internal/lab"
)

// etcdURL is the lab's etcd, in the lab's own network namespace.
const etcdURL = "http://127.0.0.1:2379/v3/kv/"

const writers = 16

var etcdClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: writers}}

// entry is an object as the API server stored it.
type entry struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value"`
}

type etcdReply struct {
	Header struct {
		Revision int64 `json:"revision,string"`
	} `json:"header"`
	Entries []entry `json:"kvs"`
}

func etcd[Request any](ctx context.Context, method string, request Request) (reply etcdReply, _ error) {
	if !lab.Inside() {
		return reply, errors.New("a fleet is loaded only inside the lab")
	}
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, etcdURL+method, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	response, err := etcdClient.Do(post)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return reply, err
	}
	if response.StatusCode != http.StatusOK {
		return reply, fmt.Errorf("etcd: %s: %s", response.Status, body)
	}
	return reply, json.Unmarshal(body, &reply)
}

// stored returns the objects whose keys start with each prefix, in that order.
func stored(ctx context.Context, prefixes ...string) (entries []entry, _ error) {
	for _, prefix := range prefixes {
		key := "/registry/" + prefix
		reply, err := etcd(ctx, "range", map[string][]byte{"key": []byte(key), "range_end": []byte(key + "\xff")})
		if err != nil {
			return nil, err
		}
		entries = append(entries, reply.Entries...)
	}
	return entries, nil
}

// store writes entries(i) for each i from 1 to count-1: 0 is the original.
// It uses no transaction, since each object needs a resource version of its own.
func store(ctx context.Context, count int, entries func(i int) []entry) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	for i := 1; i < count && ctx.Err() == nil; i++ {
		group.Go(func() error {
			for _, e := range entries(i) {
				if _, err := etcd(ctx, "put", e); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// renaming maps old text to new text of the same length, which keeps protobuf valid.
type renaming map[string]string

var uidPattern = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func uidsIn(entries []entry) (uids []string) {
	for _, e := range entries {
		uids = append(uids, uidPattern.FindAllString(string(e.Value), -1)...)
	}
	slices.Sort(uids)
	return slices.Compact(uids)
}

func (r renaming) withNew(uids []string) renaming {
	for _, uid := range uids {
		r[uid] = string(uuid.NewUUID())
	}
	return r
}

func (r renaming) apply(originals []entry) []entry {
	copies := slices.Clone(originals)
	for from, to := range r {
		for i, e := range copies {
			copies[i] = entry{bytes.ReplaceAll(e.Key, []byte(from), []byte(to)), bytes.ReplaceAll(e.Value, []byte(from), []byte(to))}
		}
	}
	return copies
}

// multiply copies the objects under the prefixes, which are named name(0), up to name(count-1).
func multiply(ctx context.Context, count int, name func(int) string, prefixes ...string) error {
	originals, err := stored(ctx, prefixes...)
	if err != nil {
		return err
	}
	uids := uidsIn(originals)
	return store(ctx, count, func(i int) []entry { return renaming{name(0): name(i)}.withNew(uids).apply(originals) })
}

// settle returns when the controllers have all but stopped writing and done
// returns nil. It goes on for as long as they make progress.
func settle(ctx context.Context, done func(context.Context) error) error {
	const heartbeats, patience = 3, 20
	var revision int64
	for idle := 0; ; time.Sleep(time.Second) {
		reply, err := etcd(ctx, "range", map[string][]byte{"key": []byte("/")})
		if err != nil {
			return err
		}
		writes := reply.Header.Revision - revision
		if revision = reply.Header.Revision; writes > heartbeats {
			continue
		}
		if err := done(ctx); err == nil || idle == patience {
			return err
		}
		idle++
	}
}
