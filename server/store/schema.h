#ifndef ORRERY_SERVER_STORE_SCHEMA_H_
#define ORRERY_SERVER_STORE_SCHEMA_H_

#include "SQLiteCpp/Database.h"
#include "absl/status/status.h"

namespace orrery {

// Brings a new or older database to this program's schema, and sets its
// journal mode. Refuses a newer one without touching it.
absl::Status Migrate(SQLite::Database& db, bool write_ahead_log);

}  // namespace orrery

#endif  // ORRERY_SERVER_STORE_SCHEMA_H_
