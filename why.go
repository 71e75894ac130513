package plumb

import (
	"context"

	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kinds"
	"github.com/kubeplumb/plumb/internal/why"
)

// Question is what [Why] explains.
type Question struct{ parsed why.Question }

// ParseQuestion takes a referring object as KIND/NAME, namespace/NAME, service/NAME, an HTTP or HTTPS URL,
// or the text of an error from the API server, kubectl, Helm or a log.
func ParseQuestion(words ...string) (Question, error) {
	parsed, err := why.Parse(kinds.All(), words)
	return Question{parsed}, err
}

// Why traces the references that a question is about. It sets each result's Trace and the
// summary's Answer. The options' Objects and Selector do not apply. Errors are as for [Check].
func Why(ctx context.Context, config *rest.Config, question Question, options Options) (*finding.Report, error) {
	job, err := options.parse()
	if err != nil {
		return nil, err
	}
	job.Client, err = connect(ctx, config)
	if err != nil {
		return nil, err
	}
	defer job.Client.Close()
	report, err := why.Ask(ctx, job, question.parsed, options.AllNamespaces, options.reportActivity)
	job.Describe(report)
	return report, withPendingCredentials(job.Client, err)
}
