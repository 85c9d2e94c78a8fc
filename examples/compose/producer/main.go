// Command producer places the orders of docker-compose.yml. Of every 20, four have something wrong with them.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
)

func main() {
	brokers := flag.String("brokers", "127.0.0.1:9092", "Kafka addresses, separated by commas")
	topic := flag.String("topic", "order-placed", "topic to write to")
	every := flag.Duration("every", 500*time.Millisecond, "time between orders")
	flag.Parse()

	writer := &kafka.Writer{
		Addr:         kafka.TCP(strings.Split(*brokers, ",")...),
		Topic:        *topic,
		Balancer:     kafka.Murmur2Balancer{},
		RequiredAcks: kafka.RequireAll,
		BatchSize:    1,
	}
	for id := 1001; ; id++ {
		order := kafka.Message{Key: fmt.Appendf(nil, "order-%d", id), Value: orderJSON(id)}
		if err := writer.WriteMessages(context.Background(), order); err != nil {
			log.Printf("order %d was not placed: %v", id, err)
		}
		time.Sleep(*every)
	}
}

func orderJSON(id int) []byte {
	card := "good"
	switch id % 20 {
	case 2:
		card = "poison"
	case 3:
		card = "flaky"
	case 5:
		return fmt.Appendf(nil, `{"id": %d, "card":`, id)
	case 7:
		card = "declined"
	}
	return fmt.Appendf(nil, `{"id": %d, "card": %q, "cents": %d}`, id, card, 500+id%97*100)
}
