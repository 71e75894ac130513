package report

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"sigs.k8s.io/yaml"

	"github.com/kubeplumb/plumb/finding"
)

func missing(name string) finding.Result {
	return finding.Result{
		Kind: "Ingress", Namespace: "shop", Name: name, Verdict: finding.Broken, Reason: finding.ServiceNotFound, Evidence: finding.Objects,
		Message: "Service shop/api does not exist.", Consequence: "Requests fail.", Path: []string{"Service shop/api:80"},
		Fix: "Name one that exists:\nkubectl -n shop edit ingress/" + name,
	}
}

func mixed() *finding.Report {
	ignored := missing("old")
	ignored.Ignored = true
	return finding.NewReport([]finding.Result{
		{Kind: "APIService", Name: "v1.", Verdict: finding.Healthy, Evidence: finding.Objects},
		{
			Kind: "APIService", Name: "v1.example.com", Verdict: finding.AtRisk, Reason: finding.CertificateExpiring, Evidence: finding.Probe,
			Message: "Its certificate expires on a day that is not far off, as this long line explains.",
		},
		missing("a"), missing("b"), ignored,
	}, []string{"Not allowed to read pods."})
}

func written(t *testing.T, write Writer, report *finding.Report) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out, report); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestText(t *testing.T) {
	const want = `✗ Broken: ServiceNotFound  (evidence: objects)
  Service shop/api does not exist.
  path    Ingress shop/a → Service shop/api:80
          Ingress shop/b → Service shop/api:80
  breaks  Requests fail.
  fix     Name one that exists:
            kubectl -n shop edit ingress/a
            kubectl -n shop edit ingress/b

! AtRisk: CertificateExpiring  (evidence: probe)
  Its certificate expires on a day that is not far off, as this long line explains.
  path    APIService v1.example.com

- Ignored by annotation: Broken: ServiceNotFound  Ingress shop/old
  Service shop/api does not exist.

✗ 2 Broken, 1 AtRisk, 1 Healthy, 1 ignored
  5 references traced; evidence: 1 probe, 4 objects
  Not allowed to read pods.
`
	if got := written(t, Style{}.Text, mixed()); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestColourChangesNoWords(t *testing.T) {
	plain, coloured := written(t, Style{Width: 70}.Text, mixed()), written(t, Style{Width: 70, Colour: true}.Text, mixed())
	if coloured == plain || regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured, "") != plain {
		t.Errorf("plain: %q\ncoloured: %q", plain, coloured)
	}
	for line := range strings.SplitSeq(plain, "\n") {
		if utf8.RuneCountInString(line) > 70 {
			t.Errorf("not wrapped: %s", line)
		}
	}
}

func TestOneCauseOfManyResultsStaysShort(t *testing.T) {
	var results []finding.Result
	for i := range 1000 {
		results = append(results, missing(fmt.Sprint("site-", i)))
	}
	got := written(t, Style{}.Text, finding.NewReport(results, nil))
	if strings.Count(got, "\n") > 24 || !strings.Contains(got, "and 995 more") {
		t.Errorf("got:\n%s", got)
	}
}

func TestJSONAndYAMLHoldTheWholeReport(t *testing.T) {
	awkward := missing("yes")
	awkward.Subject, awkward.Message, awkward.Target = "*/", "- a: 'b' # <c>", &finding.Target{Name: "null", Port: "443"}
	for _, report := range []*finding.Report{mixed(), finding.NewReport(nil, nil), finding.NewReport([]finding.Result{awkward}, nil)} {
		for _, write := range []Writer{JSON, YAML} {
			var read finding.Report
			if document := written(t, write, report); yaml.UnmarshalStrict([]byte(document), &read) != nil || !reflect.DeepEqual(&read, report) {
				t.Errorf("%s\nreads as %+v", document, read)
			}
		}
	}
}

type fullDisk struct{}

var errFull = errors.New("no space left")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestAFailedWriteIsAnError(t *testing.T) {
	for name, write := range map[string]Writer{"text": Style{}.Text, "json": JSON, "yaml": YAML} {
		if err := write(fullDisk{}, mixed()); !errors.Is(err, errFull) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
