package neg

import "time"

// complaintTries ends the retries after about 17 minutes. Only an edit can help, and that wakes the Service anyway.
const complaintTries = 10

// complaint paces the warnings about one lasting problem.
type complaint struct {
	message string
	tries   int
	next    time.Time
}

// due takes nil for no problem, and reports whether to warn now.
func (c *complaint) due(problem error) bool {
	switch {
	case problem == nil:
		*c = complaint{}
		return false
	case problem.Error() != c.message:
		*c = complaint{message: problem.Error()}
	case time.Now().Before(c.next):
		return false
	}
	c.next = time.Now().Add(time.Second << min(c.tries, complaintTries-1))
	c.tries++
	return true
}

// retryIn is zero when there is nothing to retry.
func (c *complaint) retryIn() time.Duration {
	if c.tries == 0 || c.tries > complaintTries {
		return 0
	}
	return max(time.Until(c.next), time.Millisecond)
}
