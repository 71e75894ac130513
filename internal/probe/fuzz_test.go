package probe

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
)

func FuzzOnlyAWholeSuccessfulDocumentWorks(f *testing.F) {
	f.Add(200, false, []byte(`{"kind":"APIResourceList","resources":[{"name":"a"}]}`))
	f.Add(200, false, []byte("null"))
	f.Add(200, true, []byte(`{"response":{"allowed":true}}`))
	f.Add(500, false, []byte(`{"kind":"Status","message":"no"}`))
	f.Add(200, false, []byte(`{"response":{"result":{"status":"Success"},"convertedObjects":[{"apiVersion":"example.com/v2","kind":"Widget",`+
		`"metadata":{"name":"plumb-probe","uid":"00000000-0000-4000-8000-000000000000"}}]}}`))
	conversion := &refs.Conversion{
		GroupResource: schema.GroupResource{Group: "example.com"}, Kind: "Widget", ReviewVersion: "v1beta1", Storage: "v1", Other: "v2",
	}
	judges := map[string]func([]byte) Attempt{
		"discovery": judgeResourceList,
		"admission": func(body []byte) Attempt {
			return judgeAdmission(body, &refs.Admission{ReviewVersion: "v1beta1"}, sent)
		},
		"conversion": func(body []byte) Attempt { return judgeConversion(body, conversion, uid) },
	}
	f.Fuzz(func(t *testing.T, code int, cut bool, body []byte) {
		reply := &kube.Reply{Code: code, Body: body, Cut: cut}
		for name, judge := range judges {
			got := judgeReply(reply, judge)
			whole := reply.OK() && !cut && json.Valid(body) && bytes.Contains(body, []byte("{"))
			wronglyWorks := got.Symptom == Worked && !whole
			if wronglyWorks || utf8.RuneCountInString(got.Text) > 301 {
				t.Errorf("as %s: %+v", name, got)
			}
		}
	})
}

func FuzzNoPatchWorksThatIsNotAListOfOperations(f *testing.F) {
	f.Add([]byte(`[{"op":"add","path":"/spec/ports/-","value":null},` +
		`{"op":"move","from":"/metadata","path":"/spec/a"},{"op":"test","path":"/spec"}]`))
	f.Fuzz(func(t *testing.T, patch []byte) {
		var operations []map[string]json.RawMessage
		if judgePatch(patch, sent.Object).Symptom == Worked && json.Unmarshal(patch, &operations) != nil {
			t.Error("it works")
		}
	})
}
