use super::*;
pub(super) fn tune<'a>(
    plan: &Plan<'_, 'a>,
    judge: &Judge,
    penalty: Penalty,
    _most: usize,
) -> Result<Choice<Climber<'a>>> {
    plan.tune(judge, &[penalty])
}
