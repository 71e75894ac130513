package lab

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"fmt"
	"net"
	"os"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// ClientCertificatePort is the one Service port on which the API server is set
// up to show admission webhooks a client certificate.
const ClientCertificatePort = 8444

const admissionConfig = `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: ValidatingAdmissionWebhook
  configuration: {apiVersion: apiserver.config.k8s.io/v1, kind: WebhookAdmissionConfiguration, kubeConfigFile: %[1]q}
- name: MutatingAdmissionWebhook
  configuration: {apiVersion: apiserver.config.k8s.io/v1, kind: WebhookAdmissionConfiguration, kubeConfigFile: %[1]q}
`

func (l *Lab) writeCredentials(context.Context) error {
	token := rand.Text()
	serving := l.clusterCA.Issue(For(apiServerIP, secondIP, kubernetesIP, "kubernetes.default.svc"))
	client := l.ClientCA.Issue(For("front-proxy-client"), UsableFor(x509.ExtKeyUsageClientAuth))
	webhookUsers := clientcmdapi.Config{AuthInfos: map[string]*clientcmdapi.AuthInfo{
		fmt.Sprintf("*.svc:%d", ClientCertificatePort): {ClientCertificate: l.path("client.crt"), ClientKey: l.path("client.key")},
	}}
	for name, content := range map[string][]byte{
		"apiserver.crt":       CertificatePEM(serving),
		"apiserver.key":       KeyPEM(serving),
		"client.crt":          CertificatePEM(client),
		"client.key":          KeyPEM(client),
		"client-ca.crt":       l.ClientCA.PEM(),
		"public-ca.crt":       l.PublicCA.PEM(),
		"tokens.csv":          []byte(token + ",admin,admin,system:masters\n"),
		"webhooks.kubeconfig": must(clientcmd.Write(webhookUsers)),
		"admission.yaml":      fmt.Appendf(nil, admissionConfig, l.path("webhooks.kubeconfig")),
	} {
		if err := os.WriteFile(l.path(name), content, 0o600); err != nil {
			return err
		}
	}
	admin, err := l.UserWithToken("admin", token)
	if err != nil {
		return err
	}
	l.config, l.Kubeconfig = admin.Config, admin.Kubeconfig

	own := l.Config()
	own.QPS, own.WarningHandler = -1, rest.NoWarnings{}
	l.Client, err = kubernetes.NewForConfig(own)
	return err
}

// User is someone who reaches the API server with a bearer token.
type User struct {
	Config *rest.Config
	// Kubeconfig is a path, for --kubeconfig or KUBECONFIG on the laptop.
	Kubeconfig string
}

// UserWithToken writes a kubeconfig for any token, valid or not.
func (l *Lab) UserWithToken(name, token string) (User, error) {
	file := clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"lab": {
			Server:                   "https://" + net.JoinHostPort(apiServerIP, apiServerPort),
			CertificateAuthorityData: l.clusterCA.PEM(),
		}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"lab": {Cluster: "lab", AuthInfo: name}},
		CurrentContext: "lab",
	}
	config, err := clientcmd.NewDefaultClientConfig(file, nil).ClientConfig()
	if err != nil {
		return User{}, err
	}
	user := User{Config: config, Kubeconfig: l.path("user-" + name + ".kubeconfig")}
	return user, clientcmd.WriteToFile(file, user.Kubeconfig)
}

// Grant is a set of rights in one namespace or, with none named, everywhere.
type Grant struct {
	Namespace string
	Rules     []rbacv1.PolicyRule
}

// NewUser makes a user with these rights and no others, and returns when they
// are in force. The name is a prefix: each call makes another user.
func (l *Lab) NewUser(ctx context.Context, name string, grants ...Grant) (User, error) {
	accounts := l.Client.CoreV1().ServiceAccounts(metav1.NamespaceDefault)
	account, err := accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{GenerateName: name + "-"}}, metav1.CreateOptions{})
	if err != nil {
		return User{}, err
	}
	for i, grant := range grants {
		if err := l.grant(ctx, account, fmt.Sprintf("%s-%d", account.Name, i), grant); err != nil {
			return User{}, err
		}
	}
	token, err := accounts.CreateToken(ctx, account.Name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return User{}, err
	}
	return l.UserWithToken(account.Name, token.Status.Token)
}

func (l *Lab) grant(ctx context.Context, account *corev1.ServiceAccount, name string, grant Grant) error {
	// A right to a made-up resource shows when the authorizer has seen the role.
	marker := rbacv1.PolicyRule{Verbs: []string{"get"}, APIGroups: []string{"lab.example.com"}, Resources: []string{name}}
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: append([]rbacv1.PolicyRule{marker}, grant.Rules...)}
	meta := metav1.ObjectMeta{Name: name, Namespace: grant.Namespace}
	ref := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}}
	var binding Object = &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}
	if grant.Namespace == "" {
		binding = &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}
	}
	if err := l.Create(ctx, role, binding); err != nil {
		return err
	}
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               "system:serviceaccount:" + account.Namespace + ":" + account.Name,
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: grant.Namespace, Verb: "get", Group: marker.APIGroups[0], Resource: name},
	}}
	return Eventually(ctx, func(ctx context.Context) error {
		answer, err := l.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		if err == nil && !answer.Status.Allowed {
			return fmt.Errorf("role %s is not in force", name)
		}
		return err
	})
}
