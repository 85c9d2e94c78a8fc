// Command orders is the flaky endpoint of docker-compose.yml. An order's card decides how it answers.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"strconv"
	"time"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8081", "address to listen on")
	flag.Parse()

	mux := http.NewServeMux()
	mux.HandleFunc("POST /orders", charge)
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	server := http.Server{Addr: *listen, Handler: mux, ReadHeaderTimeout: 5 * time.Second}
	log.Fatal(server.ListenAndServe())
}

func charge(w http.ResponseWriter, r *http.Request) {
	var order struct {
		ID   int    `json:"id"`
		Card string `json:"card"`
	}
	if err := json.NewDecoder(r.Body).Decode(&order); err != nil {
		http.Error(w, "malformed order: "+err.Error(), http.StatusBadRequest) // dead-lettered at once
		return
	}
	attempt, _ := strconv.Atoi(r.Header.Get("Reprise-Attempt"))
	replayed := r.Header.Get("Reprise-Replays") != ""

	switch {
	case order.Card == "flaky" && attempt < 3:
		http.Error(w, "the card network timed out", http.StatusGatewayTimeout) // retried
	case order.Card == "poison" && !replayed: // By the time of a replay, somebody has fixed the bug.
		http.Error(w, "no tax rate for order "+strconv.Itoa(order.ID), http.StatusInternalServerError)
	case order.Card == "declined": // A business result, not a failure, so the answer is 200.
		log.Printf("order %d declined", order.ID)
	default:
		log.Printf("order %d charged on attempt %d", order.ID, attempt)
	}
}
