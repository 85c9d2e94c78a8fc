package console_test

import (
	"log"
	"net/http"
	"os"

	"github.com/reprise-kafka/reprise/pkg/console"
	"github.com/reprise-kafka/reprise/topology"
)

func ExampleNew() {
	pages, err := console.New(console.Config{
		Cluster:      topology.Cluster{Brokers: []string{"localhost:9092"}},
		Routes:       []topology.Route{{Topic: "order-placed", Group: "billing"}},
		Prefix:       "/admin/reprise",
		Writable:     true,
		Authenticate: console.Password(os.Getenv("CONSOLE_PASSWORD")),
		AllowHosts:   []string{"billing.example.com"},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer pages.Close()

	mux := http.NewServeMux()
	mux.Handle("/admin/reprise/", pages)
	log.Print(http.ListenAndServe("127.0.0.1:8080", mux))
}
