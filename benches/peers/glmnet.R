# Times one job of speed.py with glmnet. The job's folder is the one argument.
suppressMessages({ library(glmnet); library(jsonlite) })
folder <- commandArgs(TRUE)[1]
job <- fromJSON(file.path(folder, "job.json"))
numbers <- function(name) readBin(file.path(folder, name), "double", file.size(file.path(folder, name)) / 8)
x <- matrix(numbers("x"), job$rows)
if (job$sparse) x <- Matrix::Matrix(x, sparse = TRUE)
y <- numbers("y")
if (job$family == "cox") {
  times <- setNames(as.data.frame(matrix(y, job$rows)), job$times)
  y <- do.call(survival::Surv, unname(times[names(times) != "strata"]))
  if (!is.null(times$strata)) y <- stratifySurv(y, times$strata)
}
settings <- list(x = x, y = y, family = job$family, alpha = job$l1_ratio, lambda = job$lams)
if (job$relax) settings$relax <- TRUE
if (job$grouped) settings$type.multinomial <- "grouped"
if (job$family == "cox") settings$cox.ties <- "breslow"
if (job$folds > 0) settings$nfolds <- job$folds
run <- function() { set.seed(1); eval(as.call(c(as.name(if (job$folds > 0) "cv.glmnet" else "glmnet"), lapply(names(settings), function(n) call("[[", quote(settings), n)) |> setNames(names(settings))))) }

timed <- function(count) sum(system.time(for (i in seq_len(count)) fit <<- run(), gcFirst = FALSE)[1:2]) / count
seconds <- timed(1)
# The clock has milliseconds, so quick fits are timed in batches.
if (seconds < 2) seconds <- min(seconds, replicate(3, timed(ceiling(0.05 / max(seconds / 5, 1e-3)))))

if (job$folds > 0) fit <- fit$glmnet.fit
betas <- if (is.list(fit$beta)) fit$beta else list(fit$beta)
intercepts <- matrix(if (is.null(fit$a0)) 0 else fit$a0, length(betas), length(fit$lambda))
with_intercept <- lapply(seq_along(betas), function(k) rbind(as.matrix(betas[[k]]), intercepts[k, ]))
writeBin(c(seconds, length(betas), unlist(with_intercept)), file.path(folder, "result"))
